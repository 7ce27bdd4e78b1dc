package rewrite_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func generateText(seed uint64, size int) string {
	random := rand.NewPCG(seed, 0)
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "value_%d = %d\n", random.Uint64()%500, random.Uint64()%90)
	}
	return text.String()
}

// Users pin these hashes with expect_output. A change to any of them needs an upgrade step in the changelog.
func TestGoldenHashes(t *testing.T) {
	dir := t.TempDir()
	upstream, err := wheeltest.Wheel{
		Filename: "demo-1.0-cp312-cp312-manylinux_2_28_x86_64.whl",
		Requires: []string{"numpy>=1.20"},
		Modes:    map[string]fs.FileMode{"demo-1.0.data/scripts/demo": 0o555},
		Files: map[string]string{
			"demo/":                      "",
			"demo/__init__.py":           "",
			"demo/_version.py":           "__version__ = version = '1.0'\n__version_tuple__ = version_tuple = (1, 0)\n",
			"demo/core.py":               generateText(1, 5_000),
			"demo/größe, 1.json":         generateText(2, 100),
			"demo/_native.so":            string(elftest.Library{Needed: []string{"libc.so.6"}, Payload: []byte(generateText(4, 600_000))}.Bytes()),
			"demo-1.0.data/scripts/demo": "#!python\n",
		},
	}.Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	replacement := filepath.Join(dir, "core.py")
	if err := os.WriteFile(replacement, []byte(generateText(3, 1_500_000)), 0o666); err != nil {
		t.Fatal(err)
	}

	for _, golden := range []struct {
		compression recipe.Compression
		runpath     string
		sha256      string
	}{
		{recipe.Stored, "", "c7bf8694b1f00a4ec97b2183c72c4a56d99daa558af832953713c09c8238cd39"},
		{recipe.Keep, "", "5b56c7fc739c8f229e45e67e983726299ff1cc4742902905ab9c2199f3bd48e5"},
		{recipe.Stored, "$ORIGIN:/opt/lib", "babb460ecf8061aa89fcffaaef3d117e14b72cd755c8c0c4cd2ef90bc524cc86"},
		{recipe.Keep, "$ORIGIN:/opt/lib", "062086c4046b6ecddfeb0f796ef1d8bf47f1a4a831ab419de4511767ceae7660"},
	} {
		job := rewrite.Job{Input: upstream}
		job.Recipe.Replace = map[string]recipe.Path{"demo/core.py": recipe.Path(replacement)}
		job.Recipe.LocalVersion, job.Recipe.VersionFiles = "p1", []string{"demo/_version.py"}
		job.Recipe.Repins, job.Recipe.EmbedSBOM = []string{"numpy<3"}, true
		job.Recipe.Compression, job.Recipe.SetRunpath = golden.compression, golden.runpath
		for _, threads := range []int{1, 5} {
			before := runtime.GOMAXPROCS(threads)
			result, err := job.Publish(t.Context(), rewrite.PublishOptions{Directory: t.TempDir()})
			runtime.GOMAXPROCS(before)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := wheeltest.ReadValidated(result.Paths[0]); err != nil {
				t.Error(err)
			}
			if got := result.Manifest.OutputWheel.SHA256.String(); got != golden.sha256 {
				t.Errorf("%s, RUNPATH %q, %d threads: got %s, expected %s", golden.compression, golden.runpath, threads, got, golden.sha256)
			}
		}
	}
}

// The edit of a library this large is hashed speculatively, which must not change the output.
func TestGoldenHashOfALargeLibrary(t *testing.T) {
	library := elftest.Library{Needed: []string{"libc.so.6"}, Payload: bytes.Repeat([]byte(generateText(5, 1<<20)), 9)}
	upstream := wheeltest.Wheel{Filename: "demo-1.0-py3-none-linux_x86_64.whl", Files: map[string]string{"demo/_native.so": string(library.Bytes())}}
	job := rewrite.Job{Input: errortest.MustValue(upstream.Write(t.TempDir()))}
	job.Recipe.SetRunpath = "/opt/lib"
	result, err := job.Run(t.Context(), rewrite.Discard{})
	errortest.Must(t, err)
	if got, expected := result.Manifest.OutputWheel.SHA256.String(), "9875605b47fd7c379535a1f7b8dd53decda76342f80679b440cb9ef9d0e7b257"; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}
