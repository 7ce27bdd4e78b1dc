package patch

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep508"
)

var buildFilePatterns = sync.OnceValue(func() (p struct{ file, development, section, key, literal, poetry *regexp.Regexp }) {
	p.file = regexp.MustCompile(`^(.*/)??(pyproject\.toml|setup\.cfg|setup\.py|requirements[\w.-]*(?:/[\w.-]+)?\.(?:txt|in))$`)
	p.development = regexp.MustCompile(`[-_./](dev|test|doc|lint|build|ci\b|typ|bench|optional|extra)`)
	p.section = regexp.MustCompile(`^\[+([\w.-]+)\]+\s*$`)
	p.key = regexp.MustCompile(`^\s*["']?([\w-]+)["']?\s*(?:=(?:\s|$|[\[({"'])|:\s*\[)`)
	p.literal = regexp.MustCompile(`"((?:\\.|[^"\\])*)"|'([^']*)'`)
	p.poetry = regexp.MustCompile(`^([\w.-]+) *= *(?:\{.*version *= *)?"([\^~<>=*\d][^"]*)"`)
	return p
})

// isRuntimeKey reports whether key names the runtime requirements in a build file. A setup.py often has them in a variable.
func isRuntimeKey(key, extension string) bool {
	return key == "dependencies" || key == "install_requires" || extension == ".py" && slices.Contains([]string{"requires", "requirements", "deps"}, key)
}

// checkRequirements refuses an omitted change to a build file that gives the project a runtime requirement which the wheel would lack.
func checkRequirements(stage *stagedTree, plans []*plan) error {
	readDeclared := sync.OnceValue(stage.readRequirements)
	for _, p := range plans {
		for _, d := range p.fileDiffs {
			if d.omitReason != reasonNotShipped || !p.isOwnBuildFile(d.newRepositoryPath) {
				continue
			}
			declared := readDeclared()
			for _, h := range d.hunks {
				for _, added := range h.listAddedRequirements(path.Ext(d.newRepositoryPath), declared) {
					name := pep508.NormalizeName(added.Name)
					if slices.ContainsFunc(declared[name], added.Equal) || stage.editsRequirement(name) {
						continue
					}
					key := "requires"
					if len(declared[name]) > 0 {
						key = "repins"
					}
					return fmt.Errorf("%s:%d: the change to %s requires %.200q, which the %s's METADATA does not; repeat it with `%s`, or name %[3]s in `patch_exclude` if the fix does not need it",
						p.Name, h.line, d.newRepositoryPath, added, stage.TreeKind, key)
				}
			}
		}
	}
	return nil
}

// isOwnBuildFile reports whether a file may list runtime requirements, and is in a directory above the wheel's packages.
func (p *plan) isOwnBuildFile(repositoryPath string) bool {
	match := buildFilePatterns().file.FindStringSubmatch(repositoryPath)
	if match == nil || !p.stage.IsBuilt || p.layout == nil || buildFilePatterns().development.MatchString(match[2]) {
		return false
	}
	return slices.ContainsFunc(p.layout.roots, func(root string) bool { return strings.HasPrefix(root, match[1]) })
}

// readRequirements returns the requirements in METADATA that belong to no extra, by normalized name.
func (s *stagedTree) readRequirements() map[string][]pep508.Requirement {
	declared := map[string][]pep508.Requirement{}
	for directory := range s.directories {
		if strings.Contains(directory, "/") || !strings.HasSuffix(directory, ".dist-info") {
			continue
		}
		// The metadata edits and checks report an unreadable file or an invalid line.
		if content, _ := s.readContent(directory + "/METADATA"); content != nil {
			if metadata, err := headers.Parse(content.Data); err == nil {
				for _, line := range metadata.Values("Requires-Dist") {
					if requirement, _ := pep508.Parse(line); len(requirement.Marker.Extras()) == 0 {
						name := pep508.NormalizeName(requirement.Name)
						declared[name] = append(declared[name], requirement)
					}
				}
			}
		}
	}
	return declared
}

func (i TreeInfo) editsRequirement(name string) bool {
	return slices.ContainsFunc(i.RequirementEdits, func(text string) bool {
		pattern := strings.TrimSpace(text)
		pattern = pattern[:strings.IndexAny(pattern+" ", " \t[(<>=!~@;")]
		isMatch, _ := path.Match(pep508.NormalizeName(pattern), name) // the metadata edits report an invalid name
		return isMatch
	})
}

// listAddedRequirements returns the requirements that h adds to the runtime list of a build file with that extension. A hunk
// often lacks the key of its list; the list then counts if one of its other entries names a declared requirement.
func (h *hunk) listAddedRequirements(extension string, declared map[string][]pep508.Requirement) (added []pep508.Requirement) {
	patterns := buildFilePatterns()
	var section, key string
	var listAdded []pep508.Requirement
	hasDeclaredEntry := false
	endList := func() {
		isRuntimeSection := slices.Contains([]string{"", "project", "options"}, section)
		if section == "tool.poetry.dependencies" || isRuntimeSection && (isRuntimeKey(key, extension) || key == "" && hasDeclaredEntry) {
			added = append(added, listAdded...)
		}
		key, listAdded, hasDeclaredEntry = "", nil, false
	}
	// git's heading is the nearest unindented line above the hunk, which opens the list in these formats.
	if match := patterns.key.FindStringSubmatch(h.Comment); match != nil && extension != ".py" && !patterns.poetry.MatchString(h.Comment) {
		key = strings.ToLower(match[1])
	}
	for _, line := range h.Lines {
		text, _, _ := strings.Cut(" "+strings.TrimRight(line.Line, "\r\n"), " #")
		text = strings.TrimPrefix(text, " ")
		if match := patterns.section.FindStringSubmatch(text); match != nil {
			endList()
			section = match[1]
			continue
		}
		if match := patterns.poetry.FindStringSubmatch(text); match != nil && extension == ".toml" {
			if key != "" {
				endList()
			}
			// Poetry's constraints are not PEP 440's, so only the first bound is kept.
			if text = ""; match[1] != "python" && match[1] != "version" && match[1] != "requires-python" && !strings.Contains(line.Line, "optional = true") {
				text = `"` + match[1] + `>=` + cmp.Or(strings.Trim(strings.Split(match[2], ",")[0], "^~<>=*. "), "0") + `"`
			}
		} else if match := patterns.key.FindStringSubmatch(text); match != nil {
			endList()
			key, text = strings.ToLower(match[1]), text[len(match[0])-1:]
		}
		for _, requirement := range parseListEntries(text, extension) {
			if line.Old() {
				hasDeclaredEntry = hasDeclaredEntry || len(declared[pep508.NormalizeName(requirement.Name)]) > 0
			} else {
				listAdded = append(listAdded, requirement)
			}
		}
		if line.New() && strings.HasSuffix(strings.TrimRight(text, ", "), "]") && (extension == ".toml" || extension == ".py") {
			endList()
		}
	}
	endList()
	return added
}

// parseListEntries returns the requirements on one line of a build file.
func parseListEntries(text, extension string) (requirements []pep508.Requirement) {
	entries := []string{text}
	if extension == ".toml" || extension == ".py" {
		entries = nil
		for _, match := range buildFilePatterns().literal.FindAllStringSubmatch(text, -1) {
			entries = append(entries, strings.ReplaceAll(match[1]+match[2], `\"`, `"`))
		}
	}
	for _, entry := range entries {
		if requirement, err := pep508.Parse(entry); err == nil {
			requirements = append(requirements, requirement)
		}
	}
	return requirements
}
