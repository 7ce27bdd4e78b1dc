package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkArchitecture compares each binary's format and architectures with the platform tags.
func checkArchitecture(s *subject) ([]string, error) {
	return s.findContradictions(platformRule{
		appliesTo: func(p platform) bool {
			return p.format != "" || slices.Contains([]string{"any", "emscripten", "pyodide", "pyemscripten"}, p.family)
		},
		isImplied: func(upstream, current platform) bool {
			return upstream.format == current.format && slices.Equal(upstream.architectures, current.architectures)
		},
		compare: compareArchitecture,
		remedy:  "set `platform_tag` to a tag for that file, or use a file built for this platform",
	})
}

func compareArchitecture(file *binary, p platform) (compatibility, string, error) {
	article := "a"
	if file.format == formatELF {
		article = "an"
	}
	description := fmt.Sprintf("is %s %s file for %s", article, file.format, strings.Join(file.architectures, " and "))
	if file.format != p.format {
		return foreign, description, nil
	}
	for _, required := range p.architectures {
		switch actual := file.architectures[0]; {
		case slices.Contains(file.architectures, required):
		// Windows emulates x86 programs everywhere, and amd64 programs on arm64.
		case file.isWindowsProgram && (actual == "x86" || actual == "amd64" && required == "arm64"):
			return notApplicable, description, nil
		// An unknown Linux architecture may be an alias of a 32-bit one. 64-bit ones have no alias.
		case (actual == "i686" || actual == "armv7l") && !slices.Contains(slices.Collect(maps.Values(elfArchitectures)), required):
		default:
			return incompatible, description, nil
		}
	}
	return compatible, description, nil
}
