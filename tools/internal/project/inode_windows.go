package project

import "path/filepath"

// readInodeState identifies the file by its path, since os.Stat has no change time on Windows.
func readInodeState(path string) string {
	absolute, _ := filepath.Abs(path) // the name, size and modification time remain
	return absolute
}
