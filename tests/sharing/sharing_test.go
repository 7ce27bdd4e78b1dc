//go:build integration

// Package sharing_test shares wheel actions through a real remote cache and a real remote executor.
package sharing_test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

// Runner names in the execution log.
const (
	cacheHit = "remote cache hit"
	remote   = "remote"
)

func TestSharing(t *testing.T) {
	pins, cache := servePins(t), startNginx(t)
	useCache := "--remote_cache=" + cache.url
	first := newProject(t, "8.7.0", pins, "USER=first", "LOGNAME=first")
	local := first.buildWithLog(t, "//...", useCache, "--config=upload")
	harness.ExpectEqual(t, "the first build ran", local.executed().mnemonics(), allMnemonics)

	t.Run("remote cache", func(t *testing.T) {
		second := newProject(t, "8.7.0", pins, "USER=second", "LOGNAME=second", "TZ=Pacific/Kiritimati", "LC_ALL=POSIX",
			"PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+t.TempDir())
		second.Flags = append(second.Flags, useCache, "--config=ci")
		testRemoteCache(t, second, cache, local)
	})
	t.Run("path mapping", func(t *testing.T) { testPathMapping(t, first, useCache) })
	t.Run("commands are independent of the host", func(t *testing.T) { testCommands(t, first) })
	t.Run("another architecture", func(t *testing.T) { testOtherArchitecture(t, first, local) })

	// Only Bazel 9 can reject an action that exceeds the available resources.
	newest := newProject(t, "9.0.0", pins)
	t.Run("remote execution", func(t *testing.T) { testRemoteExecution(t, newest, local) })
	t.Run("declared resources", func(t *testing.T) { testResources(t, newest) })
}

func testRemoteExecution(t *testing.T, p project, local spawns) {
	args := []string{"//...", "--config=remote", "--remote_executor=" + startBuildBox(t)}
	built := p.buildWithLog(t, args...)
	harness.ExpectEqual(t, "ran", built.mnemonics(), allMnemonics)
	harness.ExpectEqual(t, "ran remotely", built.filterByRunner(remote).mnemonics(), allMnemonics)
	harness.ExpectEqual(t, "hashes", fmt.Sprint(built.outputs()), fmt.Sprint(local.outputs()))
	for path, hash := range local.wheels() {
		harness.ExpectEqual(t, "the downloaded "+path, harness.HashFile(t, filepath.Join(p.Dir, "bazel-bin", path)), hash)
	}
	harness.ExpectText(t, p.Run(t, "test", append(args, "--strategy=TestRunner=remote")...), "Executed 1 out of 1 test: 1 test passes")
}

func testRemoteCache(t *testing.T, p project, cache nginx, local spawns) {
	wheels := local.wheels()
	harness.ExpectEqual(t, "wheels, with the index's copy", len(wheels), 3)
	countDownloadedWheels := func() (count int) {
		requests := cache.drainRequests(t)
		harness.ExpectEqual(t, "a reader uploaded", strings.Contains(requests, "PUT"), false)
		for _, hash := range slices.Compact(slices.Sorted(maps.Values(wheels))) {
			count += strings.Count(requests, "GET /cas/"+hash)
		}
		return count
	}
	cache.drainRequests(t)

	shared := p.buildWithLog(t, "//...")
	harness.ExpectEqual(t, "found in the cache", shared.filterByRunner(cacheHit).mnemonics(), allMnemonics)
	harness.ExpectEqual(t, "ran", shared.executed().mnemonics(), "")
	harness.ExpectEqual(t, "action keys", shared.keys(), local.keys())
	harness.ExpectEqual(t, "wheels downloaded", countDownloadedWheels(), 0)
	harness.ExpectEqual(t, "wheels on disk", p.countWheelsOnDisk(t), 0)

	p.WriteFiles(t, map[string]string{"BUILD.bazel": strings.Replace(buildFile, "1111", "2222", 1)})
	harness.ExpectEqual(t, "a new commit id ran", p.buildWithLog(t, "//:native").executed().mnemonics(), "WheelProvenance")
	harness.ExpectEqual(t, "wheels downloaded for a provenance", countDownloadedWheels(), 0)

	// The control: both counters detect a requested wheel.
	wheel := p.Build(t, "//:native", "--remote_download_toplevel")[0]
	harness.ExpectEqual(t, "wheels downloaded on request", countDownloadedWheels(), 1)
	harness.ExpectEqual(t, "wheels on disk on request", p.countWheelsOnDisk(t), 1)
	harness.ExpectEqual(t, "the downloaded wheel", harness.HashFile(t, wheel), wheels["native/"+filepath.Base(wheel)])
}

func (p project) countWheelsOnDisk(t *testing.T) (count int) {
	err := fs.WalkDir(os.DirFS(filepath.Join(p.Dir, "bazel-out")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".whl") {
			count++
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return count
}

// action is an entry of aquery's output.
type action struct {
	Mnemonic             string
	Arguments            []string
	EnvironmentVariables []struct{ Key string }
	ParamFiles           []struct{ Arguments []string }
}

func (a action) allArguments() []string {
	arguments := slices.Clone(a.Arguments)
	for _, file := range a.ParamFiles {
		arguments = append(arguments, file.Arguments...)
	}
	return arguments
}

func (p project) queryWheelActions(t *testing.T, flags ...string) []action {
	var graph struct{ Actions []action }
	text := p.Run(t, "aquery", append(flags, "--output=jsonproto", "--include_param_files", `mnemonic("Wheel.*|Sdist.*", deps(//...))`)...)
	if err := json.Unmarshal([]byte(text), &graph); err != nil {
		t.Fatal(err)
	}
	if len(graph.Actions) < len(strings.Fields(allMnemonics)) {
		t.Fatalf("aquery found too few actions:\n%s", text)
	}
	return graph.Actions
}

func testPathMapping(t *testing.T, p project, useCache string) {
	const mappingOff = "--experimental_output_paths=off"
	containsConfiguration := func(a action) bool {
		return strings.Contains(strings.ReplaceAll(strings.Join(a.allArguments(), " "), "bazel-out/cfg/", ""), "bazel-out/")
	}
	for _, a := range p.queryWheelActions(t) {
		if containsConfiguration(a) {
			t.Errorf("%s contains its configuration: %q", a.Mnemonic, a.allArguments())
		}
	}
	harness.ExpectEqual(t, "another compilation mode ran", p.buildWithLog(t, "//...", useCache, "--compilation_mode=opt").executed().mnemonics(), "")

	// The control: without mapping, both checks fail.
	for _, a := range p.queryWheelActions(t, mappingOff) {
		if !containsConfiguration(a) {
			t.Errorf("%s contains no configuration even without mapping: %q", a.Mnemonic, a.allArguments())
		}
	}
	p.Run(t, "build", "//...", useCache, mappingOff, "--config=upload")
	unmapped := p.buildWithLog(t, "//...", useCache, mappingOff, "--compilation_mode=dbg")
	harness.ExpectEqual(t, "without mapping, another compilation mode ran", unmapped.executed().mnemonics(), allMnemonics)
}

// testCommands lets Bazel pass PATH to any action that would take it.
func testCommands(t *testing.T, p project) {
	for _, a := range p.queryWheelActions(t, "--noincompatible_strict_action_env", "--action_env=USER") {
		if len(a.EnvironmentVariables) > 0 {
			t.Errorf("%s has the environment %v", a.Mnemonic, a.EnvironmentVariables)
		}
		harness.ExpectEqual(t, a.Mnemonic+" runs", filepath.Base(a.Arguments[0]), "rewheel")
		for _, argument := range a.allArguments() {
			if strings.HasPrefix(argument, "/") || strings.Contains(argument, "=/") {
				t.Errorf("%s contains the absolute path %q", a.Mnemonic, argument)
			}
		}
	}
}

func testOtherArchitecture(t *testing.T, p project, local spawns) {
	tools := func(all spawns) (files []loggedFile) {
		for _, s := range all {
			files = append(files, slices.DeleteFunc(slices.Clone(s.Inputs), func(f loggedFile) bool { return !f.IsTool })...)
		}
		return slices.Compact(files)
	}
	built := p.buildWithLog(t, "//:native", "--platforms=//:arm")
	harness.ExpectEqual(t, "ran", built.mnemonics(), "WheelCheck WheelProvenance WheelRewrite")
	harness.ExpectEqual(t, "tools", len(tools(built)), 1)
	harness.ExpectEqual(t, "the tool", fmt.Sprint(tools(built)), fmt.Sprint(tools(local)))

	wheel, err := wheeltest.ReadValidated(p.Build(t, "//:native", "--platforms=//:arm")[0])
	if err != nil {
		t.Fatal(err)
	}
	harness.ExpectEqual(t, "name", wheel.Filename, "native-1.0+p1-cp312-abi3-manylinux_2_28_aarch64.whl")
	library, err := elf.NewFile(strings.NewReader(wheel.Files["native/_core.so"]))
	if err != nil {
		t.Fatal(err)
	}
	paths, err := library.DynString(elf.DT_RUNPATH)
	if err != nil || library.Machine != elf.EM_AARCH64 || !slices.Equal(paths, []string{runpath}) {
		t.Errorf("the library is for %v, with RUNPATH %q (%v)", library.Machine, paths, err)
	}
}

// testResources makes Bazel reject any action that requests more than the local resources. An action without
// a resource_set would request one core and 250 MB.
func testResources(t *testing.T, p project) {
	limitResources := func(cpu, memory int) []string {
		return []string{"//:native", "--noallow_one_action_on_resource_unavailable",
			fmt.Sprint("--local_resources=cpu=", cpu), fmt.Sprint("--local_resources=memory=", memory)}
	}
	edit := func(old, replacement string) {
		p.WriteFiles(t, map[string]string{"BUILD.bazel": strings.Replace(buildFile, old, replacement, 1)})
	}
	p.Run(t, "clean")
	p.Run(t, "build", "//:native")
	edit("1111", "2222")
	harness.ExpectEqual(t, "ran in 64 MB", p.buildWithLog(t, limitResources(1, 64)...).mnemonics(), "WheelProvenance")
	edit(`"p1"`, `"p2"`)
	harness.ExpectText(t, p.RunExpectingFailure(t, "build", limitResources(1, 1000)...), "Writing native-1.0+p2", "resources are not enough")
	harness.ExpectEqual(t, "ran on two cores", p.buildWithLog(t, limitResources(2, 256)...).mnemonics(), "WheelProvenance WheelRewrite")
}
