package recipe

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// unlistedSystems have platform tags too varied to enumerate, so a glob that names one is not validated.
var unlistedSystems = strings.Fields("aix android bsd cygwin dragonfly emscripten haiku ios iphone mingw os390 pyodide solaris sunos wasi wasm")

var listPlatformTags = sync.OnceValue(func() []string {
	tags := strings.Fields("any win32 win_amd64 win_arm64 win_arm32 win_ia64")
	linuxPrefixes := strings.Fields("linux manylinux1 manylinux2010 manylinux2014")
	var macOSPrefixes []string
	for number := range 60 {
		linuxPrefixes = append(linuxPrefixes, fmt.Sprintf("manylinux_2_%d", number), fmt.Sprintf("musllinux_1_%d", number))
		macOSPrefixes = append(macOSPrefixes, fmt.Sprintf("macosx_10_%d", number), fmt.Sprintf("macosx_%d_0", number))
	}
	for _, prefix := range linuxPrefixes {
		for architecture := range strings.FieldsSeq("x86_64 aarch64 i386 i686 armv6l armv7l armv8l ppc ppc64 ppc64le s390x riscv64 loongarch64 mips64 sparc64") {
			tags = append(tags, prefix+"_"+architecture)
		}
	}
	for _, prefix := range macOSPrefixes {
		for architecture := range strings.FieldsSeq("x86_64 arm64 universal2 universal intel i386 ppc ppc64 fat fat3 fat32 fat64") {
			tags = append(tags, prefix+"_"+architecture)
		}
	}
	return tags
})

var listPythonTags = sync.OnceValue(func() (tags []string) {
	for implementation := range strings.FieldsSeq("py cp pp ip jy graalpy pyston") {
		for _, major := range []string{"2", "3"} {
			tags = append(tags, implementation+major)
			for minor := range 40 {
				tags = append(tags, fmt.Sprint(implementation, major, minor))
			}
		}
	}
	return tags
})

// checkKnownTags refuses a glob that matches neither one of the wheel's own tags nor any known tag. Such a section
// would be skipped for every wheel.
func checkKnownTags(key, pattern string, ownTags []string, listTags func() []string, examples string) error {
	if matchesAny(pattern, ownTags) || matchesAny(pattern, listTags()) ||
		slices.ContainsFunc(unlistedSystems, func(system string) bool { return strings.Contains(pattern, system) }) {
		return nil
	}
	return fmt.Errorf("%s is %q, which matches no known tag; expected a glob on the whole tag, such as %s", key, pattern, examples)
}
