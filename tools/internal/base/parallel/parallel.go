// Package parallel runs a function on the items of a slice concurrently.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// NetworkLimit returns the concurrency for items that mostly wait for the network.
func NetworkLimit() int { return max(8, 2*runtime.GOMAXPROCS(0)) }

// Map calls convert for every item, at most limit at a time, and returns each item's result and error.
// A failure does not stop the other items.
func Map[T, R any](limit int, items []T, convert func(T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for index, item := range items {
		group.Go(func() error {
			results[index], errs[index] = convert(item)
			return nil
		})
	}
	_ = group.Wait() // errs has the errors
	return results, errs
}
