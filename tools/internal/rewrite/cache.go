package rewrite

import (
	"os"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/usercache"
)

// maxCheckCacheSize holds the entries of about 25 wheels of a gigabyte or more, or hundreds of ordinary ones.
const maxCheckCacheSize = 256 << 20

// FindCheckCache returns the user's cache of validated wheels. It returns nil if REWHEEL_NO_CACHE disables
// the cache, or if there is no cache directory.
func FindCheckCache() *usercache.Store {
	directory, err := usercache.FindDirectory("checks")
	if err != nil || !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("REWHEEL_NO_CACHE"))) {
		return nil
	}
	return &usercache.Store{Directory: directory, MaxSize: maxCheckCacheSize}
}
