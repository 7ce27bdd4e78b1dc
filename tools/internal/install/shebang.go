package install

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	// ShebangFromPath runs the python3 on PATH.
	ShebangFromPath = "#!/usr/bin/env python3\n"
	// ShebangFromVenv prefers the python3 in the script's directory, as in a virtual environment.
	ShebangFromVenv = shellPrefix + `env "PATH=$(dirname -- "$0"):$PATH" python3` + shellSuffix

	// A polyglot header. After the form feed, Python sees a comment, and the shell a command that fails. A string
	// literal would displace the script's docstring, and invalidate its __future__ imports.
	shellPrefix, shellSuffix = "#!/bin/sh\n\f# 2>/dev/null || exec ", " \"$0\" \"$@\"\n"
	// maxShebangLength is the shebang length limit of Linux before 5.1, in bytes.
	maxShebangLength = 127
)

// Shebang returns the lines that make a script run with the given interpreter.
func Shebang(python string) (string, error) {
	if python == "" || strings.ContainsAny(python, `'\`) || strings.ContainsFunc(python, unicode.IsControl) {
		return "", fmt.Errorf("the interpreter %q is not valid in a shebang: expected a path with no apostrophe, backslash or control character", python)
	}
	if line := "#!" + python + "\n"; python[0] == '/' && len(line) <= maxShebangLength && !strings.Contains(python, " ") {
		return line, nil
	}
	return shellPrefix + "'" + python + "'" + shellSuffix, nil
}
