package main

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesName = "THIRD_PARTY_LICENSES.txt"

var noticePattern = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// collectNotices collects the licenses of Go and of each module in the binaries, which must be distributed with them.
func (c checkout) collectNotices(binaries ...binary) ([]byte, error) {
	goRoot, err := c.run(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	args := []string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, b := range binaries {
		info, err := buildinfo.Read(bytes.NewReader(b.data))
		if err != nil {
			return nil, fmt.Errorf("the binary for %s: %w", b.platform, err)
		}
		for _, module := range info.Deps {
			args = append(args, module.Path)
		}
	}
	listing, err := c.run(nil, "go", args...)
	if err != nil {
		return nil, err
	}
	directories := map[string]string{"Go": strings.TrimSpace(goRoot)}
	for line := range strings.Lines(listing) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		directories[module] = dir
	}

	var text bytes.Buffer
	for _, module := range slices.Sorted(maps.Keys(directories)) {
		if err := appendNotices(&text, module, directories[module]); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

func appendNotices(text *bytes.Buffer, module, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("reading the license of %s: %w", module, err)
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !noticePattern.MatchString(e.Name()) })
	if len(entries) == 0 {
		return fmt.Errorf("%s has no LICENSE, COPYING or NOTICE file in %s, so it cannot be redistributed", module, dir)
	}
	for _, entry := range entries {
		notice, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "===== %s: %s =====\n\n%s\n", module, entry.Name(), notice)
	}
	return nil
}
