package sdist_test

import (
	"archive/tar"
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/testutil/sdisttest"
)

const root = "demo-1.0"

func newDemoMembers(extra ...sdisttest.Member) []sdisttest.Member {
	return append(sdisttest.NewMembers(root, map[string]string{"pkg/a.py": "a = 1\n"}), extra...)
}

func newSpecialMember(kind byte, name, link string) sdisttest.Member {
	return sdisttest.Member{Typeflag: kind, Name: root + "/" + name, Linkname: link}
}

func newSymlink(name, target string) sdisttest.Member {
	return newSpecialMember(tar.TypeSymlink, name, target)
}

// rewriteSdist runs r on input, and checks that a failure leaves the output directory empty.
func rewriteSdist(t *testing.T, input []byte, r recipe.Recipe) ([]byte, error) {
	t.Helper()
	path, dir := filepath.Join(t.TempDir(), root+".tar.gz"), t.TempDir()
	if err := os.WriteFile(path, input, 0o666); err != nil {
		t.Fatal(err)
	}
	result, err := rewrite.Job{Input: path, Recipe: recipe.Resolved(r), Sdist: &rewrite.SdistOptions{}}.Publish(t.Context(), rewrite.PublishOptions{Directory: dir})
	if err != nil {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("output directory contains %v after the error %v", entries, err)
		}
		return nil, err
	}
	return os.ReadFile(result.Paths[0])
}

func mustRewrite(t *testing.T, members []sdisttest.Member, r recipe.Recipe) map[string]sdisttest.Member {
	t.Helper()
	output, err := rewriteSdist(t, sdisttest.Pack(members), r)
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := sdisttest.Unpack(output)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]sdisttest.Member{}
	for _, member := range unpacked {
		_, name, _ := strings.Cut(member.Name, "/")
		byName[name] = member
	}
	return byName
}

func TestOutputDependsOnlyOnContents(t *testing.T) {
	const golden = "ff01a5749ab2c9e8d900548cfb4e3bf17bfc5743f4d513c2ca4fb526c455625b"
	random := rand.NewChaCha8([32]byte{})
	large := make([]byte, 3<<20)
	_, _ = random.Read(large)
	for i := range large {
		large[i] &= 7
	}
	members := newDemoMembers(sdisttest.NewFile(root+"/large", string(large)), sdisttest.NewFile(root+"/é/"+strings.Repeat("long", 40), ""), newSymlink("link", "pkg"))
	permuted := slices.Clone(members)
	slices.Reverse(permuted)
	for i := range permuted {
		header := &permuted[i].Header
		header.Name, header.Uid, header.Mode, header.ModTime, header.Format = "./"+header.Name, 7, 0o600, time.Unix(int64(i), 0), tar.FormatGNU
	}
	r := recipe.Recipe{LocalVersion: "p1",
		ExpectOutput: new(digest.SHA256)}
	if err := r.ExpectOutput.UnmarshalText([]byte(golden)); err != nil {
		t.Fatal(err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for i, input := range [][]sdisttest.Member{members, permuted} {
		runtime.GOMAXPROCS(1 + 4*i)
		if got := mustRewrite(t, input, r)["large"].Contents; got != string(large) {
			t.Error("the large member changed")
		}
	}
}

func TestUnusualMembersArePreserved(t *testing.T) {
	script := sdisttest.NewFile(root+"/run.sh", "#!/bin/sh\n")
	script.Mode = 0o4710
	global := sdisttest.Member{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "commit"}}
	got := mustRewrite(t, append([]sdisttest.Member{global}, newDemoMembers(
		script, script,
		newSpecialMember(tar.TypeLink, "copy.sh", script.Name),
		newSpecialMember(tar.TypeDir, "empty/", ""), newSpecialMember(tar.TypeDir, "pkg/", ""), newSpecialMember(tar.TypeDir, "docs/", ""),
		newSymlink("docs/run", "../run.sh"), newSymlink("escape", "/etc"),
	)...), recipe.Recipe{Remove: []string{"escape", "pkg/**"}, Version: "2"})

	if names, expected := slices.Sorted(maps.Keys(got)), []string{"", "PKG-INFO", "copy.sh", "docs/", "docs/run", "empty/", "run.sh"}; !slices.Equal(names, expected) {
		t.Errorf("got %q, expected %q", names, expected)
	}
	if copied := got["copy.sh"]; copied.Contents != script.Contents || copied.Mode != 0o755 || copied.Uname != "" {
		t.Errorf("the hard link became %+v", copied)
	}
	if got["docs/run"].Linkname != "../run.sh" {
		t.Errorf("the symbolic link became %+v", got["docs/run"])
	}
	if !got["PKG-INFO"].ModTime.After(got["run.sh"].ModTime) {
		t.Error("an edited file must be newer than the others")
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	pack := func(extra ...sdisttest.Member) []byte { return sdisttest.Pack(newDemoMembers(extra...)) }
	valid := pack()
	wrongCRC := bytes.Clone(valid)
	wrongCRC[len(valid)-8]++
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: root + "/huge", Size: limits.Member + 1}); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name, expected string
		input          []byte
	}{
		{"empty", "not a .tar.gz", nil},
		{"error page", `starts with "<html>`, []byte("<html>404</html>")},
		{"truncated", "corrupt or truncated", valid[:len(valid)/2]},
		{"no trailer", "corrupt or truncated", valid[:len(valid)-4]},
		{"wrong checksum", "checksum", wrongCRC},
		{"second archive", "trailing data", slices.Concat(valid, valid)},
		{"huge member", "limit", sdisttest.Gzip(huge.Bytes())},
		{"no PKG-INFO", "no PKG-INFO", sdisttest.Pack(newDemoMembers()[1:])},
		{"name in PKG-INFO", "member PKG-INFO", sdisttest.Pack(sdisttest.NewMembers(root, map[string]string{"PKG-INFO": "Name: ../x\nVersion: 1\n"}))},
		{"parent", `path component ".."`, pack(sdisttest.NewFile(root+"/../x", ""))},
		{"absolute", "absolute path", pack(sdisttest.NewFile("/x", ""))},
		{"drive", "drive letter", pack(sdisttest.NewFile("C:/x", ""))},
		{"two roots", "one directory", pack(sdisttest.NewFile("other/x", ""))},
		{"duplicate", "duplicate member", pack(sdisttest.NewFile(root+"/pkg/a.py", "a = 2\n"))},
		{"file and directory", "both a file and the directory", pack(sdisttest.NewFile(root+"/pkg", ""))},
		{"device", "is a device", pack(newSpecialMember(tar.TypeChar, "null", ""))},
		{"pipe", "is a device", pack(newSpecialMember(tar.TypeFifo, "pipe", ""))},
		{"hard link outside the root", "hard link", pack(newSpecialMember(tar.TypeLink, "x", "/etc/hosts"))},
		{"link outside the root", "resolves outside the sdist", pack(newSymlink("pkg/x", "../../x"))},
		{"link that exits and reenters the root", "resolves outside the sdist", pack(newSymlink("x", "../"+root+"/pkg"))},
		{"absolute link", "resolves outside the sdist", pack(newSymlink("x", "/etc"))},
		{"chain of links", "resolves outside the sdist", pack(newSymlink("here", "."), newSymlink("x", "here/.."))},
		{"chain in another case", "resolves outside the sdist", pack(newSymlink("here", "."), newSymlink("x", "HERE/.."))},
		{"loop", "loops", pack(newSymlink("x", "y"), newSymlink("y", "x"))},
		{"file under a link", "both a file and the directory", pack(newSymlink("x", "pkg"), sdisttest.NewFile(root+"/x/a.py", ""))},
		{"link under a link in another case", "one is a symbolic link", pack(newSymlink("X", "."), newSymlink("x/y", "../z"))},
	} {
		if _, err := rewriteSdist(t, test.input, recipe.Recipe{}); err == nil || !strings.Contains(err.Error(), test.expected) || !strings.HasPrefix(err.Error(), root) {
			t.Errorf("%s: got %v, expected %q", test.name, err, test.expected)
		}
	}
}
