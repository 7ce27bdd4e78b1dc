package index

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func writeWheel(t *testing.T, dir string, w wheeltest.Wheel) string {
	t.Helper()
	path, err := w.Write(dir)
	errortest.Must(t, err)
	return path
}

func readFile(t *testing.T, parts ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(parts...))
	errortest.Must(t, err)
	return string(text)
}

func TestPagesEscapeSpecialCharacters(t *testing.T) {
	const requiresPython = `>=3.9"><script>&`
	metadata := "Name: My.Demo\r\nVersion: 1.0+p1\r\nRequires-Python: " + requiresPython + "\r\n\r\ndescription"
	w := wheeltest.Wheel{Filename: "My.Demo-1.0+p1-py3-none-any.whl", Files: map[string]string{"My.Demo-1.0+p1.dist-info/METADATA": metadata}}
	out := t.TempDir()
	if err := Write(t.Context(), out, []string{writeWheel(t, t.TempDir(), w)}, Options{}); err != nil {
		t.Fatal(err)
	}
	directory := filepath.Join(out, "simple", "my-demo")
	if readFile(t, directory, w.Filename) != string(w.Bytes()) || readFile(t, directory, w.Filename+".metadata") != metadata {
		t.Error("the wheel or its METADATA is not an exact copy")
	}
	sum, metadataSum := digest.Of(w.Bytes()), digest.Of([]byte(metadata))
	expected := fmt.Sprintf(`<a href="My.Demo-1.0%%2Bp1-py3-none-any.whl#sha256=%s" data-requires-python="&gt;=3.9&#34;&gt;&lt;script&gt;&amp;" data-core-metadata="sha256=%s"`, sum, metadataSum)
	if page := readFile(t, directory, "index.html"); !strings.Contains(page, expected) {
		t.Errorf("expected %s in\n%s", expected, page)
	}
	var page struct {
		Name     string
		Versions []string
		Files    []struct {
			Size           int
			Hashes         map[string]string
			RequiresPython string `json:"requires-python"`
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, directory, "index.json")), &page); err != nil {
		t.Fatal(err)
	}
	if got, expected := fmt.Sprint(page), fmt.Sprintf("{my-demo [1.0+p1] [{%d map[sha256:%s] %s}]}", len(w.Bytes()), sum, requiresPython); got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestRequirementsPinTheNewestVersion(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	var sums []any
	for _, name := range []string{"a-1.9-py3-none-any", "a-1.10-py3-none-linux_aarch64", "a-1.10-py3-none-linux_x86_64", "b-1-py3-none-any"} {
		sums = append(sums, digest.Of([]byte(readFile(t, writeWheel(t, in, wheeltest.Wheel{Filename: name + ".whl"})))))
	}
	duplicate := writeWheel(t, t.TempDir(), wheeltest.Wheel{Filename: "b-1-py3-none-any.whl"})
	if err := Write(t.Context(), out, []string{in, duplicate}, Options{}); err != nil {
		t.Fatal(err)
	}
	expected := fmt.Sprintf("# a==1.9 --hash=sha256:%s\na==1.10 \\\n    --hash=sha256:%s \\\n    --hash=sha256:%s\nb==1 \\\n    --hash=sha256:%s\n", sums...)
	if got := readFile(t, out, "requirements.txt"); got != expected {
		t.Errorf("got\n%s\nexpected\n%s", got, expected)
	}
}

func TestWriteErrors(t *testing.T) {
	const name = "a-1-py3-none-any.whl"
	plain := writeWheel(t, t.TempDir(), wheeltest.Wheel{Filename: name})
	for expected, paths := range map[string][]string{
		"different contents":      {plain, writeWheel(t, t.TempDir(), wheeltest.Wheel{Filename: name, Requires: []string{"b"}})},
		"contains no .whl file":   {t.TempDir()},
		"has no RECORD":           {writeWheel(t, t.TempDir(), wheeltest.Wheel{Filename: name, Omit: []string{"a-1.dist-info/RECORD"}})},
		"not a wheel's file name": {os.Args[0]},
	} {
		errortest.Expect(t, Write(t.Context(), t.TempDir(), paths, Options{}), expected)
	}
}
