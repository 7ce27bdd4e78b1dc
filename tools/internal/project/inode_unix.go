//go:build unix

package project

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readInodeState returns the inode number and the change time, which no program can set back.
func readInodeState(path string) string {
	var status unix.Stat_t
	err := unix.Stat(path, &status)
	return fmt.Sprint(status.Ino, status.Ctim.Nano(), err == nil)
}
