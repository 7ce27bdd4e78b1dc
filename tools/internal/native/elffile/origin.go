package elffile

import (
	"path"
	"strings"
)

// Origin is the search path token for the directory that contains the file.
const Origin = "$ORIGIN"

// ExpandOrigin expands $ORIGIN in a search path entry or DT_NEEDED name of a file installed in directory. It reports false
// if entry does not start with $ORIGIN, or contains another token.
func ExpandOrigin(entry, directory string) (string, bool) {
	token, rest := CutToken(entry)
	if token != "ORIGIN" || strings.Contains(rest, "$") {
		return "", false
	}
	return path.Clean(directory + rest), true // rest need not start with a slash, as in ${ORIGIN}.libs
}

// CutToken splits text that starts with $NAME or ${NAME} into NAME and the rest. For other text, name is empty.
func CutToken(text string) (name, rest string) {
	if braced, found := strings.CutPrefix(text, "${"); found {
		if name, rest, found = strings.Cut(braced, "}"); found {
			return name, rest
		}
	} else if bare, found := strings.CutPrefix(text, "$"); found {
		rest = strings.TrimLeft(bare, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")
		return bare[:len(bare)-len(rest)], rest
	}
	return "", text
}

// RelativeToOrigin returns the $ORIGIN-relative search path entry for directory to, in a file in directory from. Both are
// clean, slash-separated and relative to one root. It reports false if the relative path contains ':' or '$'.
func RelativeToOrigin(from, to string) (string, bool) {
	up, down := strings.Split(from, "/"), strings.Split(to, "/")
	for len(up) > 0 && len(down) > 0 && up[0] == down[0] {
		up, down = up[1:], down[1:]
	}
	rest := path.Join(strings.Repeat("../", len(up)), path.Join(down...))
	if from == "." {
		rest = path.Join(down...)
	}
	if rest == "" {
		return Origin, true
	}
	return Origin + "/" + rest, !strings.ContainsAny(rest, ":$")
}
