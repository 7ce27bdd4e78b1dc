package memberpath

import (
	"fmt"
	"strings"
)

// Scheme is one of an installer's destination directories.
type Scheme int

// The install schemes. Only SitePackages is importable, and no other has a fixed path relative to it.
const (
	SitePackages Scheme = iota
	Scripts
	Headers
	Data
)

// Locate returns a member's install scheme and its path within that scheme's directory. As in pip, every top-level
// directory whose name ends in ".data" is treated as the wheel's data directory.
func Locate(member string) (Scheme, string, error) {
	top, rest, inDirectory := strings.Cut(member, "/")
	if !inDirectory || !strings.HasSuffix(top, ".data") {
		return SitePackages, member, nil
	}
	if key, path, ok := strings.Cut(rest, "/"); ok {
		switch key {
		case "purelib", "platlib":
			return SitePackages, path, nil
		case "scripts":
			return Scripts, path, nil
		case "headers":
			return Headers, path, nil
		case "data":
			return Data, path, nil
		}
	}
	return 0, "", fmt.Errorf("member %s has no install scheme: expected it under purelib, platlib, scripts, headers or data in %s; remove it with a recipe", member, top)
}
