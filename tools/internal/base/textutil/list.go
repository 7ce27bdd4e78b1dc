package textutil

import (
	"fmt"
	"slices"
	"strings"
)

// Truncate returns the first limit items, followed by "and N more" if any were omitted.
func Truncate(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(slices.Clip(items[:limit]), fmt.Sprintf("and %d more", len(items)-limit))
}

// JoinTruncated joins the first five items with commas.
func JoinTruncated(items []string) string { return strings.Join(Truncate(items, 5), ", ") }

// Subtract returns the items that are not in excluded, in their order. The result is not nil.
func Subtract(items, excluded []string) []string {
	isExcluded := make(map[string]bool, len(excluded))
	for _, item := range excluded {
		isExcluded[item] = true
	}
	return slices.DeleteFunc(append([]string{}, items...), func(item string) bool { return isExcluded[item] })
}
