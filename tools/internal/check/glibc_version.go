package check

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// checkGlibcVersion compares the GLIBC symbol versions that each ELF file needs with manylinux tags.
func checkGlibcVersion(s *subject) ([]string, error) {
	return s.findContradictions(platformRule{
		appliesTo: func(p platform) bool { return p.family == "manylinux" },
		isImplied: func(upstream, current platform) bool {
			return slices.Equal(upstream.architectures, current.architectures) && slices.Compare(upstream.version, current.version) <= 0
		},
		// No binary counts as compatible, so that a lower tag exempts none: binaries are not alternatives by glibc version.
		compare: func(file *binary, p platform) (compatibility, string, error) {
			libc, err := file.readLibc()
			if slices.Compare(libc.glibcVersion, p.version) <= 0 || !slices.Equal(file.architectures, p.architectures) {
				return notApplicable, "", err
			}
			return incompatible, "needs GLIBC_" + formatGlibcVersion(libc.glibcVersion), nil
		},
		remedy: "set `platform_tag` to a manylinux tag of at least that version, or use a file built against an older glibc",
	})
}

// FindGlibcFloor returns the lowest glibc version that loads every ELF member, such as "2.28", and a member that needs
// it. Both are "" if no member needs a GLIBC symbol version.
func (a *Auditor) FindGlibcFloor() (version, member string, err error) {
	binaries, err := a.subject.listBinaries(true)
	var floor []int
	for _, file := range binaries {
		libc, err := file.readLibc()
		if err != nil {
			return "", "", err
		}
		if slices.Compare(libc.glibcVersion, floor) > 0 {
			floor, version, member = libc.glibcVersion, formatGlibcVersion(libc.glibcVersion), file.member.Name()
		}
	}
	return version, member, err
}

// findHighestGlibcVersion returns a major and a minor version, as in a manylinux tag, or nil.
func findHighestGlibcVersion(file *elf.File) (highest []int) {
	// The loader only warns about a missing weak version.
	needs, _ := file.DynamicVersionNeeds()
	for _, library := range needs {
		for _, need := range library.Needs {
			text, isGlibc := strings.CutPrefix(need.Dep, "GLIBC_")
			if text == "ABI_DT_RELR" {
				text = "2.36"
			}
			version := parseNumbers(strings.Split(text, "."))
			if isGlibc && len(version) >= 2 && need.Flags&elf.VER_FLG_WEAK == 0 && slices.Compare(version[:2], highest) > 0 {
				highest = version[:2]
			}
		}
	}
	return highest
}

func formatGlibcVersion(version []int) string { return fmt.Sprintf("%d.%d", version[0], version[1]) }
