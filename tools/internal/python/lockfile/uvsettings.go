package lockfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// uvTableHeader is the header that EditUVFindLinks adds, and removes once its table is empty.
const uvTableHeader = "\n[tool.uv]  " + findLinksComment + "\n"

// EditUVFindLinks edits find-links in a pyproject.toml or, if isPyproject is false, a uv.toml. It adds locations, and
// removes the other entries for which isOwned is true.
func EditUVFindLinks(data []byte, isPyproject bool, locations []string, isOwned func(string) bool) ([]byte, error) {
	d, err := decodeDocument(data)
	if err != nil {
		return nil, err
	}
	current, err := d.readFindLinks(isPyproject)
	if err != nil {
		return nil, err
	}
	isObsolete := func(location string) bool { return isOwned(location) && !slices.Contains(locations, location) }
	added := slices.DeleteFunc(slices.Clone(locations), func(location string) bool { return slices.Contains(current, location) })
	expected := slices.Concat(added, slices.DeleteFunc(slices.Clone(current), isObsolete))
	if slices.Equal(current, expected) {
		return data, nil
	}

	table := ""
	if isPyproject {
		table = "tool.uv"
	}
	statements := d.listStatements()
	header := slices.IndexFunc(statements, func(s statement) bool { return s.table == table && s.key == "" })
	existing := slices.IndexFunc(statements, func(s statement) bool { return s.table == table && s.key == "find-links" })
	var edit replacement
	switch {
	case existing >= 0 && len(expected) > 0:
		edit = replacement{statements[existing].span, editArray(d.slice(statements[existing].span), added, current, isObsolete)}
	case existing >= 0:
		edit.span = statements[existing].span
		if isLastKey := existing+1 == len(statements) || statements[existing+1].key == ""; isLastKey && strings.HasSuffix(d.text[:edit.start], uvTableHeader) {
			edit.start -= len(uvTableHeader)
		}
	default:
		if edit.text = editArray("find-links = [\n]\n", added, nil, nil); header >= 0 {
			edit.span = span{statements[header].end, statements[header].end}
		} else if isPyproject {
			edit = replacement{span{len(d.text), len(d.text)}, uvTableHeader + edit.text}
		}
	}
	d.text = d.applyReplacements([]replacement{edit})
	if actual, err := d.readFindLinks(isPyproject); err != nil || !slices.Equal(actual, expected) {
		return nil, fmt.Errorf("cannot edit uv's settings, which are dotted keys or an inline table; move them under a [tool.uv] header, or set find-links to %q", expected)
	}
	return d.encode(d.text)
}

func (d document) readFindLinks(isPyproject bool) ([]string, error) {
	type settings struct {
		FindLinks []string `toml:"find-links"`
	}
	var file struct {
		settings
		Tool struct{ UV settings }
	}
	err := d.decodeTOML(&file)
	if isPyproject {
		return file.Tool.UV.FindLinks, err
	}
	return file.FindLinks, err
}

// editArray edits the text of a key-value pair whose value is the array current. Comments and the layout stay.
func editArray(text string, added, current []string, isObsolete func(string) bool) string {
	for _, location := range current {
		if isObsolete(location) {
			element := `(` + regexp.QuoteMeta(quoteTOML(location)) + `|'` + regexp.QuoteMeta(location) + `')`
			text = regexp.MustCompile(`(?m)^[ \t]*`+element+`,?\r?\n|`+element+`( *, ?)?`).ReplaceAllString(text, "")
		}
	}
	before, after, _ := strings.Cut(text, "[")
	format := "%s, "
	if strings.HasPrefix(after, "\n") {
		format = "\n    %s,"
	}
	var elements strings.Builder
	for _, location := range added {
		fmt.Fprintf(&elements, format, quoteTOML(location))
	}
	return before + "[" + elements.String() + after
}
