package inspect

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/shrink"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/fatbintest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func describeFiles(t *testing.T, files map[string]string) Report {
	t.Helper()
	fixture := wheeltest.Wheel{Filename: "demo-1.0-py3-none-linux_x86_64.whl", Files: files}
	path := filepath.Join(t.TempDir(), fixture.Filename)
	if err := os.WriteFile(path, fixture.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	w, err := wheel.Open(t.Context(), path, wheel.Options{Lenient: true})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	report, err := Describe(t.Context(), w, false)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestDirectoriesPartitionMembers(t *testing.T) {
	report := describeFiles(t, map[string]string{
		"demo/a/x": strings.Repeat("x", 30000), "demo/a/nested/y": strings.Repeat("y", 10000),
		"demo/b/x": strings.Repeat("x", 30000), "demo/x": strings.Repeat("x", 20000), "top.py": strings.Repeat("#", 10000),
	})
	var names []string
	var totalSize int64
	for _, directory := range report.Directories {
		names, totalSize = append(names, directory.Name), totalSize+directory.Size
		if expected := directory.Name != "" && directory.Name != "demo/"; directory.Recursive != expected {
			t.Errorf("directory %q has Recursive = %v", directory.Name, directory.Recursive)
		}
	}
	if expected := []string{"demo/a/", "demo/b/", "demo/", "", "demo-1.0.dist-info/"}; !slices.Equal(names, expected) || totalSize != report.Size {
		t.Errorf("got %q with %d bytes, expected %q with %d", names, totalSize, expected, report.Size)
	}
}

func TestSavingsMatchEdits(t *testing.T) {
	library := fatbintest.Library{Containers: [][]string{{"sm_80", "sm_90a", "compute_80"}, {"sm_80", "sm_100"}}}.Bytes()
	// The edits leave a file with trailing data unchanged.
	report := describeFiles(t, map[string]string{"demo/a.so": string(library), "demo/trailer.so": string(library) + "payload"})
	if report.ELF[0].NotShrinkable != "" || report.ELF[1].NotShrinkable == "" || report.DebugSize != 2*report.Savings.StripDebug {
		t.Errorf("expected only trailer.so to be excluded from the savings, got %+v", report)
	}
	if names := slices.Sorted(maps.Keys(report.GPUCode)); !slices.Equal(names, []string{"compute_80", "sm_100", "sm_80", "sm_90a"}) {
		t.Errorf("GPUCode has the keys %q", names)
	}
	gpus := report.Savings.CUDAArchs
	if len(gpus) != 3 {
		t.Fatalf("CUDAArchs = %v, expected 80, 90 and 100", gpus)
	}
	for _, test := range []struct {
		keys     recipe.Shrink
		estimate int64
	}{
		{recipe.Shrink{StripMode: recipe.StripDebug}, report.Savings.StripDebug},
		{recipe.Shrink{StripMode: recipe.StripAll}, report.Savings.StripAll},
		{recipe.Shrink{CUDAArchs: []string{"80"}}, gpus[0].Size},
		{recipe.Shrink{CUDAArchs: []string{"90"}}, gpus[1].Size},
		{recipe.Shrink{CUDAArchs: []string{"100"}}, gpus[2].Size},
	} {
		file, err := elffile.Open(bytes.NewReader(library), int64(len(library)))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := shrink.ComputePlan(file, test.keys)
		if err != nil {
			t.Fatal(err)
		}
		const segmentAlignment = 64 << 10
		if actual := file.Size() - plan.NewSize; max(actual-test.estimate, test.estimate-actual) > segmentAlignment {
			t.Errorf("%+v removes %d bytes, but the estimate is %d", test.keys, actual, test.estimate)
		}
	}
}

func TestHunksWaitForMemoryBudget(t *testing.T) {
	path := errortest.MustValue(wheeltest.Wheel{Filename: "a-1-py3-none-any.whl", Files: map[string]string{"a.txt": strings.Repeat("x", maxBytesInFlight+1)}}.Write(t.TempDir()))
	synctest.Test(t, func(t *testing.T) {
		w := errortest.MustValue(wheel.Open(t.Context(), path, wheel.Options{Lenient: true}))
		defer w.Close()
		pair, budget := memberPair{new: errortest.MustValue(w.Member("a.txt"))}, semaphore.NewWeighted(maxBytesInFlight)
		errortest.Must(t, budget.Acquire(t.Context(), 1))
		hunks := make(chan string, 1)
		go func() { hunks <- errortest.MustValue(pair.computeHunks(budget)) }()
		if synctest.Wait(); len(hunks) > 0 {
			t.Fatal("a member over maxBytesInFlight was read beside another")
		}
		if budget.Release(1); <-hunks == "" {
			t.Error("got no hunks")
		}
	})
}
