// Package usercache locates the user's cache directory, and stores results there that can be computed again.
package usercache

import (
	"os"
	"path/filepath"
)

// FindDirectory returns the path of one of rewheel's caches. It honors XDG_CACHE_HOME on every system.
func FindDirectory(name string) (directory string, err error) {
	if directory = os.Getenv("XDG_CACHE_HOME"); !filepath.IsAbs(directory) {
		if directory, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	return filepath.Join(directory, "rewheel", name), nil
}
