package native

import (
	"path"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/python/wheelname"
)

// installLayout is the directory layout of a virtual environment. Its value is the name of the Python directory under lib.
type installLayout string

// anyPython is the placeholder directory name for a wheel that supports several Python versions.
const anyPython installLayout = "python3.*"

func newInstallLayout(name wheelname.Name) installLayout {
	minor, versioned := strings.CutPrefix(name.ABI[0], "cp3")
	if !versioned || len(name.ABI) > 1 {
		return anyPython
	}
	return installLayout("python3." + strings.TrimRight(minor, "dmu"))
}

// installPath returns a member's path relative to the environment, which determines its $ORIGIN.
func (l installLayout) installPath(member string) (string, error) {
	kind, rest, err := memberpath.Locate(member)
	switch kind {
	case memberpath.SitePackages:
		return path.Join("lib", string(l), "site-packages", rest), err
	case memberpath.Scripts:
		return path.Join("bin", rest), err
	case memberpath.Headers:
		return path.Join("include", "site", string(l), "distribution", rest), err
	default:
		return rest, err
	}
}
