package bazel

import (
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

// ExpandArgsFile replaces each --args-file=FILE with the shell-quoted arguments in FILE.
func ExpandArgsFile(args []string) ([]string, error) {
	expanded := []string{}
	for _, arg := range args {
		path, isFile := strings.CutPrefix(arg, "--args-file=")
		if !isFile {
			expanded = append(expanded, arg)
			continue
		}
		text, err := userfile.Read(path, limits.Document)
		if err != nil {
			return nil, err
		}
		words, err := shellquote.Split(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		expanded = append(expanded, words...)
	}
	return expanded, nil
}
