package check

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/wheel"
)

// extensionPattern matches an extension module's file name. Its groups are the module, and the suffix's ABI and platform.
var extensionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^.]+)(?:\.(abi3t?|cpython-\d+[a-z]*|cp\d+[a-z]*|pypy\d+-pp\d+|graalpy[^.]*)(?:-([^.]+))?)?\.(?:so|pyd)$`)
})

// extension is a file that Python may import as a compiled module.
type extension struct {
	member *wheel.Member
	// abi is in the form of an ABI tag. It and platform are "" if the suffix does not give them.
	abi, platform string
}

// indexExtensions groups extension modules by their path in site-packages, without the suffix.
func indexExtensions(members []*wheel.Member) map[string][]extension {
	modules := map[string][]extension{}
	for _, member := range members {
		if suffix := path.Ext(member.Name()); suffix != ".so" && suffix != ".pyd" {
			continue
		}
		directory, base := path.Split(getImportPath(member.Name()))
		if match := extensionPattern().FindStringSubmatch(base); match != nil {
			abi := strings.NewReplacer("cpython-", "cp", "-", "_").Replace(match[2])
			modules[directory+match[1]] = append(modules[directory+match[1]], extension{member, abi, match[3]})
		}
	}
	return modules
}

// getImportPath returns a member's path in site-packages, or "" if it is installed elsewhere.
func getImportPath(member string) string {
	if scheme, relative, err := memberpath.Locate(member); err == nil && scheme == memberpath.SitePackages {
		return relative
	}
	return ""
}

// checkExtensionSuffixes finds extension modules that an interpreter which installs the wheel would not find.
func checkExtensionSuffixes(s *subject) ([]string, error) {
	modules := indexExtensions(s.wheel.Members())
	if len(modules) == 0 {
		return nil, nil
	}
	upstreamMembers := slices.DeleteFunc(slices.Concat(s.wheel.Members(), s.wheel.Removed()), func(m *wheel.Member) bool { return m.UpstreamName() == "" })
	upstreamModules, upstreamTriples := indexExtensions(upstreamMembers), listAcceptedTriples(s.upstream)
	var messages []string
	isReported := map[string]bool{}
	for _, triple := range listAcceptedTriples(s.wheel.Name()) {
		// A module that upstream's tags did not find either is exempt, unless the new tags find no tagged module at all.
		isExemptible := slices.ContainsFunc(upstreamTriples, func(old tagTriple) bool { return old.python == triple.python && old.abi == triple.abi }) ||
			slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(modules))...), func(e extension) bool { return e.abi != "" && triple.canImport(e) })
		for _, module := range slices.Sorted(maps.Keys(modules)) {
			if isReported[module] {
				continue
			}
			if i := slices.IndexFunc(modules[module], triple.canImport); i >= 0 {
				isStale, err := s.isBuiltForOtherABI(modules[module][i], path.Base(module), triple)
				if err != nil {
					return nil, err
				}
				if isReported[module] = isStale; isStale {
					messages = append(messages, fmt.Sprintf("the tag %s-%s contradicts member %s, which is an extension module for %s; keep upstream's tags, or use a module built for these tags",
						triple.python, triple.abi, modules[module][i].member.Name(), s.upstream.ABI[0]))
				}
				continue
			}
			isInherited := upstreamModules[module] != nil &&
				slices.ContainsFunc(upstreamTriples, func(old tagTriple) bool { return !slices.ContainsFunc(upstreamModules[module], old.canImport) })
			if isReported[module] = !isInherited || !isExemptible; isReported[module] {
				messages = append(messages, fmt.Sprintf("the tag %s-%s-%s contradicts the suffix of member %s, so Python would not import it; use tags that match the suffix, or a module built for these tags",
					triple.python, triple.abi, triple.platform.tag, modules[module][0].member.Name()))
			}
		}
	}
	return messages, nil
}

// isBuiltForOtherABI takes the ABI of an upstream module whose suffix gives none from upstream's tag. A retag to abi3 is
// trusted, since a module for the stable ABI may have such a suffix.
func (s *subject) isBuiltForOtherABI(e extension, moduleName string, t tagTriple) (bool, error) {
	if e.abi != "" || s.isSupplied(e.member) || len(s.upstream.ABI) != 1 || !cpythonABIPattern().MatchString(s.upstream.ABI[0]) ||
		t.abi == s.upstream.ABI[0] || strings.HasPrefix(t.abi, "abi3") || t.abi == "none" && slices.Contains(s.upstream.Python, t.python) {
		return false, nil
	}
	// A library that ctypes loads has the same suffix, but no initialization function.
	initializer := "PyInit_" + moduleName
	references, err := findReferences([]*wheel.Member{e.member}, []string{initializer})
	return references[initializer] != nil, err
}

// canImport reports whether every interpreter that accepts the tags looks for the extension's suffix.
func (t tagTriple) canImport(e extension) bool {
	switch {
	case !t.matchesSuffixPlatform(e.platform):
		return false
	case e.abi == "" || strings.HasPrefix(e.abi, "graalpy") && strings.HasPrefix(t.python, "graalpy"):
		return true
	case strings.HasPrefix(e.abi, "abi3"):
		isFreeThreaded := strings.HasSuffix(t.abi, "t")
		return (strings.HasPrefix(t.python, "cp3") || strings.HasPrefix(t.python, "py3")) && (e.abi == "abi3t" || !isFreeThreaded)
	case t.abi == "none":
		return strings.TrimRight(e.abi, "dmu") == t.python || strings.HasPrefix(e.abi, "pypy"+strings.TrimPrefix(t.python, "pp")+"_")
	}
	// Windows suffixes omit the pymalloc flag.
	return strings.TrimSuffix(e.abi, "m") == strings.TrimSuffix(t.abi, "m")
}

// matchesSuffixPlatform takes the end of a suffix, such as x86_64-linux-gnu, darwin or win_amd64.
func (t tagTriple) matchesSuffixPlatform(suffix string) bool {
	p := t.platform
	switch architecture, system, _ := strings.Cut(suffix, "-"); {
	case p.format == "":
		return true
	case strings.HasPrefix(suffix, "win"):
		return suffix == p.tag
	case suffix == "darwin":
		return p.family == "macosx"
	case !strings.HasPrefix(system, "linux-"):
		return true
	case p.format != formatELF, (architecture == "x86_64" || architecture == "aarch64") && architecture != p.architectures[0]:
		return false
	case strings.HasPrefix(system, "linux-musl"):
		return p.family != "manylinux"
	}
	// Before 3.11, CPython on musl also used linux-gnu.
	return p.family != "musllinux" || len(t.python) < len("cp311") || t.python < "cp311"
}
