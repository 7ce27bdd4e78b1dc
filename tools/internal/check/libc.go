package check

import (
	"debug/elf"
	"io"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native/elffile"
)

// libcRequirement is what an ELF file needs from the C library.
type libcRequirement struct {
	// name is glibc, musl, or "" for a file that links neither.
	name string
	// glibcVersion is the highest GLIBC symbol version, or nil.
	glibcVersion []int
}

var libcByFamily = map[string]string{"manylinux": "glibc", "musllinux": "musl"}

// checkLibc compares the C library that each ELF file links with manylinux and musllinux tags.
func checkLibc(s *subject) ([]string, error) {
	return s.findContradictions(platformRule{
		appliesTo: func(p platform) bool { return libcByFamily[p.family] != "" },
		isImplied: func(upstream, current platform) bool { return upstream.family == current.family },
		compare: func(file *binary, p platform) (compatibility, string, error) {
			libc, err := file.readLibc()
			switch {
			case libc.name == "" || !slices.Equal(file.architectures, p.architectures):
				return notApplicable, "", err
			case libc.name == libcByFamily[p.family]:
				return compatible, "", nil
			}
			return incompatible, "is linked against " + libc.name, nil
		},
		remedy: "set `platform_tag` to manylinux for glibc or musllinux for musl, or use a file built for this platform",
	})
}

// readLibc returns no requirement for a static or malformed file, or another format.
func (b *binary) readLibc() (libcRequirement, error) {
	if b.format != formatELF {
		return libcRequirement{}, nil
	}
	if b.libc != nil {
		return *b.libc, nil
	}
	contents, err := b.member.Open()
	if err != nil {
		return libcRequirement{}, err
	}
	b.parseLibc(contents)
	return *b.libc, nil
}

// parseLibc sets b.libc from the member's contents.
func (b *binary) parseLibc(contents io.ReaderAt) {
	b.libc = &libcRequirement{}
	_, values, _ := elffile.ReadValues(contents, b.member.Size())
	for _, needed := range values.Needed {
		switch {
		case needed == "libc.so" || strings.HasPrefix(needed, "libc.musl-") || strings.HasPrefix(needed, "ld-musl-"):
			b.libc.name = "musl"
		case needed == "libc.so.6" || needed == "libm.so.6" || needed == "libpthread.so.0" || strings.HasPrefix(needed, "ld-linux"):
			b.libc.name = "glibc"
		}
	}
	if file, err := elf.NewFile(contents); err == nil {
		b.libc.glibcVersion = findHighestGlibcVersion(file)
	}
}
