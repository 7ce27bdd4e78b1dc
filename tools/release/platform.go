package main

import (
	"fmt"
	"slices"
	"strings"
)

// platform is a release target, with its Go, Bazel and wheel tag names.
type platform struct {
	goOS, goArch      string
	bazelOS, bazelCPU string
	wheelTag          string
}

// A static binary needs no C library, so it runs on every Linux distribution. Go itself needs macOS 13.
var platforms = []platform{
	{"linux", "amd64", "linux", "x86_64", "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64"},
	{"linux", "arm64", "linux", "aarch64", "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64"},
	{"darwin", "amd64", "macos", "x86_64", "macosx_13_0_x86_64"},
	{"darwin", "arm64", "macos", "aarch64", "macosx_13_0_arm64"},
	{"windows", "amd64", "windows", "x86_64", "win_amd64"},
	{"windows", "arm64", "windows", "aarch64", "win_arm64"},
}

func (p platform) String() string { return p.goOS + "/" + p.goArch }

func (p platform) executableSuffix() string {
	if p.goOS == "windows" {
		return ".exe"
	}
	return ""
}

// selectPlatforms returns the named platforms in a fixed order, or all of them if none is named.
func selectPlatforms(names []string) ([]platform, error) {
	var (
		known    []string
		selected []platform
	)
	for _, p := range platforms {
		known = append(known, p.String())
		if len(names) == 0 || slices.Contains(names, p.String()) {
			selected = append(selected, p)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no binary is released for %q; expected one of %s", name, strings.Join(known, ", "))
		}
	}
	return selected, nil
}
