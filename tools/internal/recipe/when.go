package recipe

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
)

var (
	pythonVersionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d)\.(\d+)$`) })
	tagGlobPattern       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9_*?]*$`) })
)

// Conditions holds the parts of a recipe that apply only to some wheels.
type Conditions struct {
	When []Section `toml:"when" flag:"when" value:"TABLE" help:"recipe keys that apply only if the conditions platform, python and upstream_version hold"`
}

// Section is recipe keys with conditions on the upstream wheel's file name.
type Section struct {
	Platform        string `toml:"platform" help:"glob that one of the platform tags must match"`
	Python          string `toml:"python" help:"glob that one of the Python tags must match, or a version such as 3.12"`
	UpstreamVersion string `toml:"upstream_version" help:"specifier that the version must satisfy"`
	Recipe
}

// SelectSections merges into r, in order, each when section that matches the upstream wheel.
// matched has an entry for each section.
func (r Recipe) SelectSections(upstream wheelname.Name) (selected Recipe, matched []bool, err error) {
	selected, matched = r, make([]bool, len(r.When))
	selected.When = nil
	var overlays []Recipe
	for index, section := range r.When {
		if matched[index], err = section.matches(upstream); err != nil {
			return selected, nil, fmt.Errorf("when section %d: %w", index+1, err)
		} else if matched[index] {
			overlays = append(overlays, section.Recipe)
		}
	}
	return selected.Merge(overlays...), matched, nil
}

// String returns the section's conditions.
func (s Section) String() string {
	var conditions []string
	for _, pair := range [][2]string{{"platform", s.Platform}, {"python", s.Python}, {"upstream_version", s.UpstreamVersion}} {
		if pair[1] != "" {
			conditions = append(conditions, fmt.Sprintf("%s = %q", pair[0], pair[1]))
		}
	}
	return strings.Join(conditions, ", ")
}

func (s Section) matches(upstream wheelname.Name) (bool, error) {
	if s.String() == "" {
		return false, errors.New("it has no condition; set platform, python or upstream_version")
	} else if len(s.When) > 0 {
		return false, errors.New("sections cannot be nested; repeat the conditions in another section")
	}
	specifiers, err := pep440.ParseSpecifiers(s.UpstreamVersion)
	if err != nil {
		return false, fmt.Errorf(`upstream_version: %w; expected a specifier such as ">=2.1"`, err)
	}
	platformMatches, platformErr := matchTags("platform", s.Platform, upstream.Platform)
	pythonMatches, pythonErr := matchTags("python", s.getPythonGlob(), upstream.Python)
	return platformMatches && pythonMatches && specifiers.Contains(upstream.Version), errors.Join(platformErr, pythonErr)
}

// matchTags refuses a pattern that no tag could match, since its section would be skipped silently.
func matchTags(key, pattern string, tags []string) (bool, error) {
	if !tagGlobPattern().MatchString(pattern) {
		return false, fmt.Errorf("%s is %q; expected one tag in lower case, in which * and ? are wildcards", key, pattern)
	}
	return matchesAny(pattern, tags), nil
}

func matchesAny(pattern string, tags []string) bool {
	return pattern == "" || slices.ContainsFunc(tags, func(tag string) bool {
		matches, _ := path.Match(pattern, tag) // the pattern is valid
		return matches
	})
}

func (s Section) getPythonGlob() string {
	return pythonVersionPattern().ReplaceAllString(s.Python, "??$1$2")
}

// CheckGlobs refuses a section whose platform or python can match no wheel.
func (r Recipe) CheckGlobs(upstream wheelname.Name) error {
	for _, section := range r.When {
		if err := errors.Join(
			checkKnownTags("platform", section.Platform, upstream.Platform, listPlatformTags, `"*linux*", "macosx_*_arm64" or "win_amd64"`),
			checkKnownTags("python", section.getPythonGlob(), upstream.Python, listPythonTags, `"cp31?", or a version such as "3.12"`),
		); err != nil {
			return fmt.Errorf("when section (%s): %w", section, err)
		}
	}
	return nil
}

// CheckSectionsApply refuses a run in which no section matches any of the wheels, if that is likely a mistake: nothing
// would be edited, a fix would be omitted, or a platform glob lacks only a leading *.
func (r Recipe) CheckSectionsApply(wheels []wheelname.Name) error {
	if len(r.When) == 0 || len(wheels) == 0 {
		return nil
	}
	var consequence string
	if (KeySet{"Input", "Profile", "Conditions", "Checks", "Origin"}).Check(r, "") == nil {
		consequence = "nothing would be edited"
	}
	var conditions, filenames []string
	for _, section := range r.When {
		conditions = append(conditions, "("+section.String()+")")
		if len(section.listFixEntries()) > 0 {
			consequence = "a section's fixes would be omitted"
		}
		unanchored := section
		unanchored.Platform = "*" + section.Platform
		for _, wheel := range wheels {
			if matches, err := section.matches(wheel); matches || err != nil {
				return nil // SelectSections reports the error
			} else if matches, _ = unanchored.matches(wheel); matches {
				consequence = fmt.Sprintf("the section would be skipped, although %q matches", unanchored.Platform)
			}
		}
	}
	if consequence == "" {
		return nil
	}
	for _, wheel := range wheels {
		filenames = append(filenames, wheel.String())
	}
	return fmt.Errorf("no when section matches %s, so %s; correct the conditions %s or, if that is intended, add a section that matches and has no other keys",
		textutil.JoinTruncated(filenames), consequence, textutil.JoinTruncated(conditions))
}
