//go:build integration

// Package release_test builds a release, and uses rules_rewheel from outside the checkout as its users do.
package release_test

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"rules_rewheel/tests/harness"
)

const (
	version     = "1.2.3-rc1"
	archiveName = "rules_rewheel-" + version + ".tar.gz"
)

// architectures are those of the two Linux binaries. Each further platform would cost a compilation.
var architectures = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

func TestRelease(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	t.Run("contents", r.testContents)
	t.Run("same bytes from another checkout", r.testReproducible)
	t.Run("errors", r.testErrors)
	t.Run("pip and uv install the command", r.testCommandWheels)
	t.Run("arm64 writes the wheels of amd64", r.testOtherArchitecture)
	for _, bazel := range []string{"7.7.1", "8.7.0", "9.0.0"} {
		t.Run("archive_override on Bazel "+bazel, func(t *testing.T) { r.testArchiveOverride(t, bazel) })
	}
}

// release is a built release, served on loopback.
type release struct {
	tool, dir, url string
	override       string // the MODULE.bazel snippet that the tool prints

	mutex      sync.Mutex
	downloaded []string
}

func newRelease(t *testing.T) *release {
	r := &release{tool: filepath.Join(t.TempDir(), "release"), dir: t.TempDir()}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL + "/downloads"

	checkout := harness.Command{Dir: harness.FindRoot(t), Env: []string{"CGO_ENABLED=0"}}
	checkout.Run(t, "go", "build", "-trimpath", "-o", r.tool, "./tools/release")
	printed, err := checkout.TryRun(t.Context(), r.tool, r.buildFlags(r.dir, "--allow-dirty")...)
	if err != nil {
		t.Fatal(err)
	}
	_, r.override, _ = strings.Cut(printed.Stderr, "add to MODULE.bazel:")
	return r
}

func (r *release) buildFlags(dir string, more ...string) []string {
	return append([]string{"--version=" + version, "--base-url=" + r.url, "--platform=linux/amd64", "--platform=linux/arm64", "--output-dir=" + dir}, more...)
}

func (r *release) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	r.downloaded = append(r.downloaded, path.Base(request.URL.Path))
	r.mutex.Unlock()
	http.StripPrefix("/downloads", http.FileServer(http.Dir(r.dir))).ServeHTTP(w, request)
}

// drainDownloads returns the file names requested since the last call.
func (r *release) drainDownloads() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	names := slices.Compact(slices.Sorted(slices.Values(r.downloaded)))
	r.downloaded = nil
	return names
}

func (r *release) binaryPath(architecture string) string {
	return filepath.Join(r.dir, "rewheel-"+version+"-linux-"+architecture)
}

func (r *release) testContents(t *testing.T) {
	expected := []string{"THIRD_PARTY_LICENSES.txt", archiveName}
	for architecture, machine := range architectures {
		expected = append(expected, filepath.Base(r.binaryPath(architecture)),
			fmt.Sprintf("rewheel-1.2.3rc1-py3-none-manylinux2014_%s.manylinux_2_17_%[1]s.musllinux_1_1_%[1]s.whl", machine))

		binary, err := elf.NewFile(strings.NewReader(harness.ReadFile(t, r.binaryPath(architecture))))
		if err != nil {
			t.Fatal(err)
		}
		if binary.Type != elf.ET_EXEC || binary.Section(".dynamic") != nil || binary.Section(".symtab") != nil {
			t.Errorf("the %s binary is not static and stripped", architecture)
		}
	}
	slices.Sort(expected)
	inRelease := harness.Command{Dir: r.dir, Env: []string{"LC_ALL=C"}}
	harness.ExpectEqual(t, "SHA256SUMS", inRelease.Run(t, "sha256sum", "--check", "--strict", "SHA256SUMS"), strings.Join(expected, ": OK\n")+": OK\n")
	harness.ExpectEqual(t, "--version", harness.Run(t, r.binaryPath(runtime.GOARCH), "--version"), "rewheel version "+version+"\n")
	harness.ExpectText(t, harness.ReadFile(t, filepath.Join(r.dir, "THIRD_PARTY_LICENSES.txt")), "Go: LICENSE", "github.com/klauspost/compress: LICENSE")

	// The registry's templates must describe this archive.
	prefix := "rules_rewheel-" + version + "/"
	readMember := func(name string) string { return inRelease.Run(t, "tar", "-xzOf", archiveName, prefix+name) }
	source := strings.ReplaceAll(readMember(".bcr/source.template.json"), "{VERSION}", version)
	harness.ExpectText(t, source, `"strip_prefix": "`+path.Clean(prefix)+`"`, "/"+archiveName+`"`)
	harness.ExpectText(t, readMember(".bcr/metadata.template.json"), `"versions"`)
	harness.ExpectText(t, readMember(".bcr/presubmit.yml"), "module_path: examples/smoke")
	harness.ExpectText(t, readMember("examples/smoke/MODULE.bazel"), `path = "../.."`)
	harness.ExpectText(t, readMember("MODULE.bazel"), `version = "`+version+`"`)
}

func (r *release) testReproducible(t *testing.T) {
	dir := t.TempDir()
	otherCheckout := harness.Command{Dir: filepath.Join(snapshotCheckout(t).Dir, "rules"), Env: []string{
		"TZ=Pacific/Kiritimati", "USER=another", "CGO_ENABLED=1", "GOAMD64=v3", "GOFLAGS=-race",
	}}
	otherCheckout.Run(t, "sh", append([]string{"-c", `umask 077 && exec "$0" "$@"`, r.tool}, r.buildFlags(dir)...)...)
	harness.ExpectEqual(t, "SHA256SUMS", harness.ReadFile(t, filepath.Join(dir, "SHA256SUMS")), harness.ReadFile(t, filepath.Join(r.dir, "SHA256SUMS")))
}

func (r *release) testErrors(t *testing.T) {
	dirty := harness.NewRepository(t)
	dirty.Commit(t, map[string]string{"README.md": ""})
	harness.WriteFiles(t, dirty.Dir, map[string]string{"notes/private.txt": ""})
	dir := filepath.Join(t.TempDir(), "dist")
	for flag, expected := range map[string]string{
		"--force":                              "notes/private.txt",
		"--version=v1.2":                       "expected X.Y.Z",
		"--platform=linux/riscv64":             "expected one of linux/amd64",
		"--base-url=":                          "expected the https://",
		"--base-url=dist":                      "expected the https://",
		"--base-url=http://a:secret@127.0.0.1": "has credentials",
	} {
		if printed := (harness.Command{Dir: dirty.Dir}).RunExpectingFailure(t, expected, r.tool, r.buildFlags(dir, flag)...); strings.Contains(printed, "secret") {
			t.Errorf("%s: the password was printed: %s", flag, printed)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("a failed release did not remove %s", dir)
	}
}

func (r *release) testCommandWheels(t *testing.T) {
	wheels, err := filepath.Glob(filepath.Join(r.dir, "*.whl"))
	if err != nil {
		t.Fatal(err)
	}
	harness.Run(t, "twine", append([]string{"check", "--strict"}, wheels...)...)

	for _, installer := range [][]string{
		{"pip", "--isolated", "--disable-pip-version-check", "--python=.venv", "install"},
		{"uv", "--no-config", "--no-cache", "pip", "install", "--python=.venv"},
	} {
		project := harness.Command{Dir: t.TempDir()}
		project.Run(t, "python", "-m", "venv", "--without-pip", ".venv")
		project.Run(t, installer[0], append(installer[1:], "--no-index", "--find-links", r.dir, "rewheel==1.2.3rc1")...)
		bin := filepath.Join(project.Dir, ".venv", "bin")
		harness.ExpectText(t, project.Run(t, filepath.Join(bin, "rewheel"), "--version"), version)
		harness.ExpectText(t, project.Run(t, filepath.Join(bin, "python"), "-m", "rewheel", "--version"), version)
		project.Run(t, filepath.Join(bin, "python"), "-c", "from rewheel.backend import build_wheel")
	}
}

// testOtherArchitecture runs each recipe through the decoder, the encoder and the splicer of both binaries.
func (r *release) testOtherArchitecture(t *testing.T) {
	inputs := harness.Command{Dir: t.TempDir()}
	harness.WriteFiles(t, inputs.Dir, map[string]string{nativeWheel: string(buildNativeWheel(6 << 20)), "answer.patch": answerPatch, "large.bin": string(generatePayload(3 << 20))})
	for name, recipe := range map[string][]string{
		"patch":  {"--patch=answer.patch", "--local-version=p1", "--add=native/large.bin=large.bin"},
		"stored": {"--patch=answer.patch", "--local-version=p1", "--compression=stored"},
		"ELF":    {"--set-runpath=" + runpath, "--add-needed=libextra.so.1", "--local-version=p1"},
	} {
		hashes := map[string]string{}
		for architecture, machine := range architectures {
			command := []string{r.binaryPath(architecture), "apply", nativeWheel, "--attest", "--output-dir", t.TempDir()}
			if architecture != runtime.GOARCH {
				command = slices.Insert(command, 0, "qemu-"+machine)
			}
			for output := range strings.Lines(inputs.Run(t, command[0], append(command[1:], recipe...)...)) {
				output = strings.TrimSpace(output)
				hashes[architecture] += fmt.Sprintln(filepath.Base(output), harness.HashFile(t, output))
			}
		}
		harness.ExpectText(t, hashes["amd64"], ".whl ", ".provenance.json ")
		harness.ExpectEqual(t, name+" on arm64", hashes["arm64"], hashes["amd64"])
	}
}

func (r *release) testArchiveOverride(t *testing.T, bazel string) {
	c := newConsumer(t, bazel, r.override)
	c.Flags = []string{"--disk_cache=", "--repository_cache="}
	binary := r.binaryPath(runtime.GOARCH)

	t.Run("a corrupted binary is not run", func(t *testing.T) {
		original := []byte(harness.ReadFile(t, binary))
		t.Cleanup(func() { harness.WriteFiles(t, r.dir, map[string]string{filepath.Base(binary): string(original)}) })
		harness.WriteFiles(t, r.dir, map[string]string{filepath.Base(binary): string(append(bytes.Clone(original), 0))})
		harness.ExpectText(t, c.RunExpectingFailure(t, "build", "//:greeter", "--experimental_convenience_symlinks=ignore"), "Checksum was")
	})
	c.expectCorrectWheels(t)
	harness.ExpectEqual(t, "bazel run", c.Run(t, "run", "@rules_rewheel//rules/toolchains:rewheel", "--", "--version"), "rewheel version "+version+"\n")
	harness.ExpectEqual(t, "downloads", strings.Join(r.drainDownloads(), " "), filepath.Base(binary)+" "+archiveName)

	c.WriteFiles(t, map[string]string{"workers/BUILD.bazel": `platform(name = "arm", constraint_values = ["@platforms//os:linux", "@platforms//cpu:aarch64"])`})
	harness.ExpectText(t, c.Run(t, "aquery", "--extra_execution_platforms=//workers:arm", "mnemonic(WheelRewrite, //:greeter)"), "rewheel_linux_arm64/file/rewheel")
	r.drainDownloads()

	getRepoMapping := func(repository string) (canonicalNames map[string]string) {
		if err := json.Unmarshal([]byte(c.Run(t, "mod", "dump_repo_mapping", repository)), &canonicalNames); err != nil {
			t.Fatal(err)
		}
		return canonicalNames
	}
	module := getRepoMapping("")["rules_rewheel"]
	mapping := getRepoMapping(module)
	if mapping["platforms"] == "" || mapping["rules_go"] != "" || mapping["gazelle"] != "" {
		t.Errorf("the released module must need neither rules_go nor Gazelle, but its repository mapping is %v", mapping)
	}

	// This is the module's part of fetch --all and of a full vendor, whose other repositories need a network.
	vendorDir := t.TempDir()
	args := []string{"--vendor_dir=" + vendorDir}
	for _, name := range mapping {
		if strings.HasPrefix(name, module) {
			args = append(args, "--repo=@@"+name)
		}
	}
	c.Run(t, "vendor", args...)
	vendored := filepath.Join(vendorDir, mapping["rewheel_linux_arm64"], "file", "rewheel")
	harness.ExpectEqual(t, "the vendored binary", harness.HashFile(t, vendored), harness.HashFile(t, r.binaryPath("arm64")))
	r.drainDownloads()
}
