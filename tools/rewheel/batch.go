package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"rules_rewheel/tools/internal/base/parallel"
)

// expandDirectories replaces each directory among args with its wheels, and drops repeated arguments.
// isBatch is false for a single file or URL.
func expandDirectories(args []string) (locations []string, isBatch bool, err error) {
	seen := map[string]bool{}
	for _, arg := range args {
		expanded := []string{arg}
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			if expanded, err = listWheels(arg); err != nil {
				return nil, false, err
			}
			isBatch = true
		}
		for _, location := range expanded {
			if !seen[location] {
				seen[location], locations = true, append(locations, location)
			}
		}
	}
	return locations, isBatch || len(args) > 1, nil
}

func listWheels(directory string) (paths []string, err error) {
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		// macOS leaves ._NAME.whl files on other file systems.
		if strings.HasSuffix(entry.Name(), ".whl") && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the directory %s contains no .whl file", directory)
	}
	return paths, err
}

// runBatch calls run for all locations in parallel, with one progress bar. A failure does not stop the others.
func runBatch[T any](label string, locations []string, run func(location string, progress func(done, total int64)) (T, error)) ([]T, []error) {
	report, stopProgress := newProgressBar(label)
	defer stopProgress()
	sizes := map[string]int64{}
	var totalBytes int64
	for _, location := range locations {
		if info, err := os.Stat(location); err == nil {
			sizes[location] = info.Size()
			totalBytes += info.Size()
		}
	}
	var doneBytes atomic.Int64
	limit := 2 * runtime.GOMAXPROCS(0) // small wheels mostly wait for fsync
	return parallel.Map(limit, locations, func(location string) (T, error) {
		if report == nil || len(locations) == 1 {
			return run(location, report)
		}
		var reportedBytes atomic.Int64
		return run(location, func(done, total int64) {
			scaled := int64(float64(sizes[location]) * float64(done) / float64(max(total, 1)))
			report(doneBytes.Add(scaled-reportedBytes.Swap(scaled)), totalBytes)
		})
	})
}

// joinBatchErrors returns every failure and their count, or nil.
func joinBatchErrors(errs []error) error {
	failures := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if len(failures) == 0 || len(errs) == 1 {
		return errors.Join(failures...)
	}
	return fmt.Errorf("%d of %d wheels failed:\n%w", len(failures), len(errs), errors.Join(failures...))
}
