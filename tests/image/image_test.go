//go:build integration

// Package image_test passes layers through real OCI tools.
package image_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

type descriptor struct {
	Digest, DiffID string
	Size           int64
}

func parseJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	errortest.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// writeWheels writes a deflated and a stored wheel, each with members that are large enough to be reused.
func writeWheels(t *testing.T, directory string) (paths []string) {
	t.Helper()
	random := rand.NewChaCha8([32]byte{})
	for _, name := range []string{"deflated", "stored"} {
		files := map[string]string{
			"ns/__init__.py":                         "",
			"ns/" + name + "/__init__.py":            "def main():\n    print(__name__)\n",
			"ns/" + name + "/größe.txt":              "non-ASCII name\n",
			name + "-1.0.dist-info/entry_points.txt": fmt.Sprintf("[console_scripts]\n%s = ns.%[1]s:main\n", name),
		}
		for i := range 20 {
			contents := make([]byte, 4096+i*5000)
			errortest.MustValue(random.Read(contents))
			files[fmt.Sprintf("ns/%s/%d.txt", name, i)] = fmt.Sprintf("%x", contents)
		}
		fixture := wheeltest.Wheel{Filename: name + "-1.0-py3-none-any.whl", Files: files, Stored: name == "stored"}
		paths = append(paths, errortest.MustValue(fixture.Write(directory)))
	}
	return paths
}

// startRegistry returns the loopback address of a registry that stops when t ends.
func startRegistry(t *testing.T) string {
	t.Helper()
	server := exec.CommandContext(t.Context(), "crane", "registry", "serve", "--address", "127.0.0.1:0")
	log := bufio.NewScanner(errortest.MustValue(server.StderrPipe()))
	errortest.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // killed by the context
	for log.Scan() {
		if _, port, found := strings.Cut(log.Text(), "serving on port "); found {
			go func() {
				for log.Scan() { // a full pipe would block the server
				}
			}()
			return "127.0.0.1:" + port
		}
	}
	t.Fatal("the registry exited without printing its port")
	return ""
}

func TestPushPullAndImport(t *testing.T) {
	dir, rewheel := t.TempDir(), harness.BuildRewheel(t)
	shell := harness.Command{Dir: dir, Env: []string{"DOCKER_CONFIG=" + t.TempDir(), "PYTHONDONTWRITEBYTECODE=1"}}
	for i, path := range writeWheels(t, dir) {
		shell.Run(t, rewheel, "unpack", path, "--output-dir", fmt.Sprint("unpacked", i))
	}
	shell.Run(t, "sh", "-ec", "mkdir expected; cp -a unpacked0/. unpacked1/. expected")
	layer := parseJSON[descriptor](t, shell.Run(t, rewheel, "layer", ".", "--output", "site.tar.gz", "--prefix", "/opt/site", "--json"))

	// The base has unusual modes on the prefix and its parent, and a symlink where the scripts go.
	shell.Run(t, "sh", "-ec", `mkdir -p base/opt/site base/opt/scripts; chmod 1777 base/opt; chmod 750 base/opt/site
ln -s ../scripts base/opt/site/bin; tar -C base --owner=0 --group=0 -czf base.tar.gz opt`)
	repository := startRegistry(t) + "/app"
	shell.Run(t, "crane", "append", "--oci-empty-base", "--new_layer", "base.tar.gz", "--new_tag", repository+":base")
	shell.Run(t, "crane", "append", "--base", repository+":base", "--new_layer", "site.tar.gz", "--new_tag", repository+":1")
	shell.Run(t, "crane", "validate", "--remote", repository+":1")
	pushed := parseJSON[struct{ Layers []descriptor }](t, shell.Run(t, "crane", "manifest", repository+":1")).Layers[1]
	pushed.DiffID = parseJSON[struct {
		RootFS struct {
			DiffIDs []string `json:"diff_ids"`
		}
	}](t, shell.Run(t, "crane", "config", repository+":1")).RootFS.DiffIDs[1]
	harness.ExpectEqual(t, "the registry's descriptor", pushed, layer)

	shell.Run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "docker://"+repository+":1", "oci:pulled:1")
	shell.Run(t, "umoci", "raw", "unpack", "--rootless", "--image", "pulled:1", "root")
	shell.Run(t, "diff", "--recursive", "expected", "root/opt/site")
	for path, expected := range map[string]fs.FileMode{
		"opt":          fs.ModeDir | fs.ModeSticky | 0o777,
		"opt/site":     fs.ModeDir | 0o750,
		"opt/site/bin": fs.ModeSymlink | 0o777,
		"opt/site/ns":  fs.ModeDir | 0o755,
	} {
		harness.ExpectEqual(t, path, errortest.MustValue(os.Lstat(filepath.Join(dir, "root", path))).Mode(), expected)
	}
	site := filepath.Join(dir, "root", "opt", "site")
	shell.Env = append(shell.Env, "PYTHONPATH="+site)
	for _, name := range []string{"deflated", "stored"} {
		harness.ExpectEqual(t, "the script's output", shell.Run(t, filepath.Join(site, "bin", name)), "ns."+name+"\n")
	}

	// rules_oci computes the diff ID with this command.
	plain := shell.Run(t, "sh", "-c", "zstd --decompress --format=gzip < site.tar.gz")
	harness.ExpectEqual(t, "zstd's diff ID", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(plain))), layer.DiffID)
	harness.ExpectText(t, shell.Run(t, "tar", "-tzf", "site.tar.gz"), "opt/site/stored-1.0.dist-info/RECORD")
}

func TestPinnedURLs(t *testing.T) {
	dir, rewheel := t.TempDir(), harness.BuildRewheel(t)
	paths := writeWheels(t, dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	shell := harness.Command{Dir: dir, Env: []string{"XDG_CACHE_HOME=" + t.TempDir()}}
	address := server.URL + "/" + filepath.Base(paths[0])
	shell.RunExpectingFailure(t, "is not pinned", rewheel, "layer", address, paths[1], "--output", "url.tgz", "--prefix", "/app")
	fromURL := shell.Run(t, rewheel, "layer", address+"#sha256="+harness.HashFile(t, paths[0]), paths[1], "--output", "url.tgz", "--prefix", "/app")
	harness.ExpectEqual(t, "the descriptor", fromURL, shell.Run(t, rewheel, "layer", ".", "--output", "files.tgz", "--prefix", "/app"))
}
