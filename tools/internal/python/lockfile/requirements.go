package lockfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"rules_rewheel/tools/internal/python/pep508"
)

// findLinksComment marks the --find-links lines that Edit owns.
const findLinksComment = "# added by rewheel lock"

type findLinksLine struct {
	span
	location string
	isOwned  bool
}

var requirementPatterns = sync.OnceValue(func() (p struct{ comment, option, hash, constraint, fragment *regexp.Regexp }) {
	p.comment = regexp.MustCompile(`(^|\s)#`)
	p.option = regexp.MustCompile(`\s--[a-z]`)
	p.hash = regexp.MustCompile(`\s+--hash(?:=|\s+)(\S+)`)
	p.constraint = regexp.MustCompile(`^\s*[\w.-]+(?:\s*\[[^\]]*\])?(\s*@\s*\S*[^\s;]|[^;]*[^;\s]|)`)
	p.fragment = regexp.MustCompile(`[#&](sha\d+)=(\w+)`)
	return p
})

func (l *Lock) parseRequirements() error {
	l.Format = Requirements
	dependents, inViaList := map[int][]string{}, false
	for offset := 0; offset < len(l.text); {
		line, code, comment := l.readLogicalLine(offset)
		offset = line.end
		var err error
		switch trimmed := strings.TrimSpace(code); {
		case strings.HasPrefix(trimmed, "-"):
			err = l.parseOption(trimmed, comment, line)
		case trimmed != "":
			err = l.parseRequirement(code, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", strings.Count(l.text[:line.start], "\n")+1, err)
		}

		// pip-compile and uv write "# via a, b", or "# via" and then "#   a" on each line.
		names, isVia := strings.CutPrefix(comment+" ", "# via ")
		if inViaList = isVia || inViaList && strings.HasPrefix(comment, "#   "); inViaList && len(l.Packages) > 0 {
			for name := range strings.SplitSeq(strings.TrimPrefix(names, "#"), ",") {
				dependents[len(l.Packages)-1] = append(dependents[len(l.Packages)-1], pep508.NormalizeName(strings.TrimSpace(name)))
			}
		}
	}
	dependencies := map[string][]Dependency{}
	for index, p := range l.Packages {
		for _, dependent := range dependents[index] {
			dependencies[dependent] = append(dependencies[dependent], Dependency{Name: p.Name, Marker: p.Marker})
		}
	}
	for index, p := range l.Packages {
		l.Packages[index].Dependencies = dependencies[p.Name]
	}
	l.HasGraph = len(dependents) > 0
	return nil
}

// readLogicalLine joins continued lines. code has a space for each continuation backslash, so that its offsets are the text's.
func (l *Lock) readLogicalLine(start int) (line span, code, comment string) {
	var joined strings.Builder
	line = span{start, start}
	for physical := range strings.Lines(l.text[start:]) {
		line.end += len(physical)
		content := strings.TrimRight(physical, "\r\n")
		if strings.Contains(content, "#") {
			if match := requirementPatterns().comment.FindStringIndex(content); match != nil {
				return line, joined.String() + content[:match[0]], strings.TrimSpace(content[match[0]:])
			}
		}
		content, isContinued := strings.CutSuffix(content, `\`)
		if joined.WriteString(content); !isContinued {
			break
		}
		joined.WriteString(strings.Repeat(" ", len(physical)-len(content)))
	}
	return line, joined.String(), ""
}

func (l *Lock) parseOption(code, comment string, line span) error {
	words, err := shellquote.Split(code)
	if err != nil {
		return errors.New("the option has an unterminated quote or escape")
	}
	for index, word := range words {
		option, value, hasValue := strings.Cut(word, "=")
		if !strings.HasPrefix(word, "--") && len(word) > 2 {
			option, value, hasValue = word[:2], strings.TrimPrefix(word[2:], "="), true
		}
		if !hasValue && index+1 < len(words) {
			value = words[index+1]
		}
		switch option {
		case "-i", "--index-url":
			l.IndexURL = value
		case "--no-index":
			l.NoIndex = true
		case "--extra-index-url":
			l.ExtraIndexURLs = append(l.ExtraIndexURLs, value)
		case "-r", "--requirement":
			l.Includes = append(l.Includes, value)
		case "-f", "--find-links":
			l.FindLinks = append(l.FindLinks, value)
			l.findLinksLines = append(l.findLinksLines, findLinksLine{line, value, comment == findLinksComment})
		}
	}
	return nil
}

func (l *Lock) parseRequirement(code string, line span) error {
	patterns, head := requirementPatterns(), code
	if match := patterns.option.FindStringIndex(code); match != nil {
		head = code[:match[0]]
	}
	head = strings.TrimRight(head, " \t")
	requirement, err := pep508.Parse(strings.TrimSpace(head))
	constraint := patterns.constraint.FindStringSubmatchIndex(head)
	if err != nil || constraint == nil {
		if first := strings.Fields(code)[0]; strings.ContainsAny(first, `/\`) || first[0] == '.' || strings.HasSuffix(first, ".whl") {
			return nil // a path or URL that names no package
		}
		return errors.New("expected a requirement such as name==1.0 --hash=sha256:HEX; the lock must be a requirements file, a uv.lock or a pylock.toml")
	}
	p := Package{Name: pep508.NormalizeName(requirement.Name), Marker: requirement.Marker.String(), Extras: requirement.Extras, IsDirect: requirement.URL != ""}
	if version, isExact := requirement.Specifiers.ExactVersion(); isExact {
		p.Version = &version
	} else if arbitrary, err := pep508.Parse(strings.Replace(strings.TrimSpace(head), "===", "==", 1)); err == nil {
		if version, isExact := arbitrary.Specifiers.ExactVersion(); isExact {
			p.Version = &version
		}
	}

	hashes := span{len(head), len(head)}
	for index, match := range patterns.hash.FindAllStringSubmatchIndex(code, -1) {
		if hashes.end = match[1]; index == 0 {
			hashes.start = match[0]
		}
		hash := strings.Trim(code[match[2]:match[3]], `"'`)
		// A direct reference has one file, which hashes of different algorithms all describe.
		if algorithm, _, _ := strings.Cut(strings.ToLower(hash), ":"); !p.IsDirect || index == 0 || p.Files[len(p.Files)-1].Hashes[algorithm] != "" {
			p.Files = append(p.Files, newFile("", requirement.URL))
		}
		p.Files[len(p.Files)-1].addHash(hash)
	}
	if p.IsDirect && len(p.Files) == 0 {
		p.Files = []File{newFile("", requirement.URL)}
		if match := patterns.fragment.FindStringSubmatch(requirement.URL); match != nil {
			p.Files[0].addHash(match[1] + ":" + match[2])
		}
	}
	p.slots = map[slot][]span{
		versionSlot: {{line.start + constraint[2], line.start + constraint[3]}},
		filesSlot:   {{line.start + hashes.start, line.start + hashes.end}},
	}
	l.Packages = append(l.Packages, p)
	return nil
}

func (l *Lock) formatRequirement(p Package, release Release) Entry {
	separator := " \\\n    "
	if current := l.slice(p.slots[filesSlot][0]); current != "" {
		separator, _, _ = strings.Cut(current, "--hash")
	}
	var hashes []string
	for _, file := range release.Files {
		hashes = append(hashes, separator+"--hash=sha256:"+file.Hashes["sha256"])
	}
	slices.Sort(hashes)
	return Entry{versionSlot: "==" + release.Version.String(), filesSlot: strings.Join(hashes, "")}
}

// replaceFindLinks makes the owned lines list the locations that no other line has.
func (l *Lock) replaceFindLinks(locations []string) (replacements []replacement) {
	expected, present := map[string]bool{}, map[string]bool{}
	for _, location := range locations {
		expected[location] = true
	}
	for _, line := range l.findLinksLines {
		if present[line.location] = true; line.isOwned && !expected[line.location] {
			replacements = append(replacements, replacement{span: line.span})
		}
	}
	offset := len(l.text)
	if len(l.Packages) > 0 {
		offset = l.expandToLines(l.Packages[0].slots[versionSlot][0]).start
	}
	for _, location := range locations {
		if !present[location] {
			replacements = append(replacements, replacement{span{offset, offset}, "--find-links " + shellquote.Join(location) + "  " + findLinksComment + "\n"})
		}
	}
	return replacements
}
