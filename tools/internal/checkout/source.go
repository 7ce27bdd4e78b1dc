// Package checkout reads pinned files from a source checkout. The command inspects the checkout
// directly; under Bazel, a repository rule records its state. The same code verifies both.
package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/recipe"
)

// Location specifies where a source pin's files are. At most one field is set.
type Location struct {
	Checkout  string // a git checkout or an export
	StateFile string // the JSON file that the repository rule wrote
}

// ReadFiles verifies a checkout against pin, and returns the pinned files by member name, or none if pin is nil.
func ReadFiles(pin *recipe.Source, location Location) (map[string][]byte, error) {
	switch {
	case pin == nil && location == Location{}:
		return nil, nil
	case pin == nil:
		return nil, errors.New("`source_checkout` requires a source pin: add a [source] table to the recipe")
	case location == Location{}:
		return nil, errors.New("the recipe has a source pin: specify its checkout directory with `source_checkout`")
	}
	if err := validatePin(pin); err != nil {
		return nil, fmt.Errorf("source pin: %w", err)
	}
	contents, err := readCheckout(pin, location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.TrimSpace("source checkout "+location.Checkout), err)
	}
	byMember := make(map[string][]byte, len(contents))
	for path, data := range contents {
		byMember[strings.TrimPrefix(path, getPrefix(pin))] = data
	}
	return byMember, nil
}

// readCheckout returns the verified files by path in the checkout.
func readCheckout(pin *recipe.Source, location Location) (map[string][]byte, error) {
	state, err := inspectCheckout(location, pin)
	if err != nil {
		return nil, err
	}
	// Check the commit first: a wrong HEAD is the root cause of any hash mismatches.
	switch {
	case state.Git != nil:
		err = state.Git.checkCommits(pin)
	case pin.Manifest != "":
		err = checkManifest(pin, state)
	case pin.Commit != "" && !state.PinnedArchive:
		err = fmt.Errorf("the directory has no .git, so commit %s cannot be verified; "+
			"use a git checkout, or set the pin's `manifest` to a file that identifies an export", pin.Commit)
	}
	if err != nil {
		return nil, err
	}
	contents := make(map[string][]byte, len(pin.Files))
	for _, path := range listPinnedPaths(pin) {
		if contents[path], err = readPinnedFile(state, path, pin.Files[path]); err != nil {
			return nil, err
		}
	}
	if state.Git != nil {
		return contents, state.Git.checkFiles(contents)
	}
	return contents, nil
}

func readPinnedFile(state checkoutState, path string, expected digest.SHA256) ([]byte, error) {
	file, err := state.resolveRegularFile(path)
	if err != nil {
		return nil, err
	}
	data, err := userfile.Read(file, limits.InMemory)
	if err != nil {
		return nil, err
	}
	found := digest.Of(data)
	if found == expected {
		return data, nil
	}
	// Git for Windows checks text out with CRLF. The hash shows whether that is the only difference.
	if normalized := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")); digest.Of(normalized) == expected {
		return normalized, nil
	}
	return nil, &digest.MismatchError{Subject: path, Expected: expected, Actual: found, Hint: "undo the edit to it, or update the pin"}
}

func listPinnedPaths(pin *recipe.Source) []string {
	return slices.Sorted(maps.Keys(pin.Files))
}
