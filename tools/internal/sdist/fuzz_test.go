package sdist

import (
	"archive/tar"
	"bytes"
	"context"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/sdisttest"
)

// FuzzRead checks that the output for any accepted input has safe paths, and that rewriting is idempotent.
func FuzzRead(f *testing.F) {
	const root = "demo-1.0"
	f.Add(sdisttest.Tar(append(sdisttest.NewMembers(root, map[string]string{"pkg/a.py": "a = 1\n"}),
		sdisttest.Member{Typeflag: tar.TypeSymlink, Name: root + "/l", Linkname: "pkg/a.py"},
		sdisttest.Member{Typeflag: tar.TypeDir, Name: root + "/d/"},
		sdisttest.Member{Typeflag: tar.TypeLink, Name: root + "/h", Linkname: root + "/pkg/a.py"})))
	canonicalize := func(input []byte) []byte {
		a, err := readArchive(bytes.NewReader(input))
		if err != nil {
			return nil
		}
		defer a.Close()
		var out bytes.Buffer
		if _, err := a.Write(context.Background(), &out, root+Suffix); err != nil {
			return nil
		}
		return out.Bytes()
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		output := canonicalize(sdisttest.Gzip(archive))
		if output == nil {
			return
		}
		members, err := sdisttest.Unpack(output)
		if err != nil || !bytes.Equal(output, canonicalize(output)) {
			t.Fatalf("rewriting the output is not idempotent: %v", err)
		}
		for _, member := range members {
			if !filepath.IsLocal(member.Name) || !filepath.IsLocal(filepath.Join(member.Name, "..", member.Linkname)) {
				t.Fatalf("member %q with link target %q escapes the root", member.Name, member.Linkname)
			}
		}
	})
}

// FuzzParseFieldPath checks that a valid field path round-trips.
func FuzzParseFieldPath(f *testing.F) {
	for _, seed := range []string{"a", "a.b[].c", "[].a[][]", "a[0]", "a..b", "a.[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseFieldPath(text); err == nil && strings.ReplaceAll(strings.Join(parsed, "."), "."+listWildcard, listWildcard) != text {
			t.Fatalf("%q became %q", text, parsed)
		}
	})
}
