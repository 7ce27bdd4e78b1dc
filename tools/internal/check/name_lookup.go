package check

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/pytoken"
)

// maxStatementTokens exceeds the length of any statement that is not a data table.
const maxStatementTokens = 1 << 16

var (
	metadataImportPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`importlib[._]metadata|from importlib import .*metadata|pkg_resources`)
	})
	// callPattern's groups are the function, and its first argument: the start of a string, or a variable that may be
	// followed by `or` or by the selection of its first dotted part.
	callPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w.]+)\(\s*(?:\w+\s*=\s*)?(?:["']([\w.-]+)|(\w+)(\.(?:split|partition)\([^)]*\)\[0\])?\s*(?:[,)]|or ))`)
	})
	// lookupPattern allows wrappers such as get_version.
	lookupPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:version|[dD]istribution|metadata|\brequires?|\bfrom_name|\bload_entry_point|\bget_entry_map|metadata\.files)$`)
	})
	aliasPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+) as (\w+)`) })
	constantPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(\w+)(?: ?:[^=\n]+)? ?= ?["']([\w.-]+)["']`) })
)

// checkNameLookups finds code that looks up the distribution's metadata by the name that it had before a rename.
func checkNameLookups(s *subject) ([]string, error) {
	if !s.hasUpstream() || s.recipe.Rename == "" || pep508.SameName(s.recipe.Rename, s.upstream.Distribution) {
		return nil, nil
	}
	var messages []string
	for _, name := range s.files.Names() {
		if path.Ext(name) != ".py" || isTestOrExample(name) {
			continue
		}
		source, err := s.files.Read(name)
		if err != nil {
			return nil, err
		}
		// Code that also tries the new name is prepared for the rename.
		if names := listLookedUpNames(name, source); slices.Contains(names, pep508.NormalizeName(s.upstream.Distribution)) && !slices.Contains(names, pep508.NormalizeName(s.recipe.Rename)) {
			messages = append(messages, fmt.Sprintf("member %s looks up the distribution %q, which `rename` makes %q; patch the look-up, or use `local_version` in place of `rename`", name, s.upstream.Distribution, s.recipe.Rename))
		}
	}
	return messages, nil
}

// listLookedUpNames returns the normalized names that a module passes to importlib.metadata or pkg_resources.
func listLookedUpNames(member string, source []byte) []string {
	if !bytes.Contains(source, []byte("importlib")) && !bytes.Contains(source, []byte("pkg_resources")) {
		return nil
	}
	code := normalizeCode(string(source))
	if !metadataImportPattern().MatchString(code) {
		return nil
	}
	module := strings.TrimSuffix(strings.TrimPrefix(getImportPath(member), "src/"), ".py")
	variables := map[string]string{
		"__package__": strings.ReplaceAll(path.Dir(module), "/", "."),
		"__name__":    strings.ReplaceAll(strings.TrimSuffix(module, "/__init__"), "/", "."),
	}
	for _, match := range constantPattern().FindAllStringSubmatch(code, -1) {
		variables[match[1]] = match[2]
	}
	isAlias := map[string]bool{}
	for _, match := range aliasPattern().FindAllStringSubmatch(code, -1) {
		isAlias[match[2]] = isAlias[match[2]] || lookupPattern().MatchString(match[1])
	}
	var names []string
	for _, match := range callPattern().FindAllStringSubmatch(code, -1) {
		function, name := match[1], cmp.Or(match[2], variables[match[3]])
		if match[4] != "" {
			name, _, _ = strings.Cut(name, ".")
		}
		if isAlias[function] || lookupPattern().MatchString(function) {
			names = append(names, pep508.NormalizeName(name))
		}
	}
	return names
}

// normalizeCode puts each statement on one line, without indentation, comments and docstrings.
// It returns source itself if that cannot be parsed.
func normalizeCode(source string) string {
	var code strings.Builder
	err := pytoken.VisitStatements(source, 0, maxStatementTokens, func(_ int, tokens []pytoken.Token) {
		if _, _, _, isString := tokens[0].SplitLiteral(); isString && len(tokens) == 1 {
			return
		}
		for index, token := range tokens {
			if index > 0 && tokens[index-1].End() < token.Start {
				code.WriteByte(' ')
			}
			code.WriteString(token.Text)
		}
		code.WriteByte('\n')
	})
	if err != nil {
		return source
	}
	return code.String()
}
