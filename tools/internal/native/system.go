package native

import (
	"maps"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native/loader"
)

// ListSystemLibraries returns the sorted DT_NEEDED names that none of objects provides by file name or SONAME, so that
// they must come from the system or from another wheel. An object's Path may be its member name.
func ListSystemLibraries(objects []*loader.Object) []string {
	names := map[string]bool{}
	for _, dependency := range loader.NewResolver(objects).ListExternal() {
		names[dependency.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func getLibraryStem(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return stem
}

// isCRuntime recognizes the libraries of glibc and musl, which work only with the loader of the same build.
func isCRuntime(name string) bool {
	switch stem := getLibraryStem(name); stem {
	case "libc", "libm", "libmvec", "libdl", "librt", "libpthread", "libutil", "libresolv", "libanl", "ld", "ld64":
		return true
	default:
		return strings.HasPrefix(stem, "ld-linux") || strings.HasPrefix(stem, "ld-musl")
	}
}

// isSystemRuntime recognizes the C and C++ runtimes, which would otherwise be reported for every member.
func isSystemRuntime(name string) bool {
	return isCRuntime(name) || slices.Contains([]string{"libgcc_s", "libstdc++"}, getLibraryStem(name))
}

// describeHostLibrary says why a library must come from the host that runs the wheel, or returns "" for any other.
func describeHostLibrary(name string) string {
	switch stem := getLibraryStem(name); {
	case isCRuntime(name):
		return "part of the C runtime, which must match the system's loader"
	case stem == "libcuda" || strings.HasPrefix(stem, "libnvidia-"):
		return "part of the NVIDIA driver, which must match the system's kernel module"
	case stem == "libpython3" || stem == "libpython2":
		return "the Python interpreter, which the process has already loaded"
	}
	return ""
}
