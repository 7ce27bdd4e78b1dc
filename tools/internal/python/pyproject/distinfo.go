package pyproject

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/recipe"
)

// BuildDistInfo returns the files of a .dist-info directory that are derived from the [project] table: METADATA,
// entry_points.txt and licenses/.
func (f *File) BuildDistInfo(tree sourcetree.Files, version pep440.Version) (map[string][]byte, error) {
	if f.Project == nil {
		return nil, fmt.Errorf("%s has no [project] table", f.name)
	}
	// Reject unknown keys, which would otherwise be silently omitted from the metadata.
	if err := recipe.DecodeTOML(f.name, f.text, new(File), "project"); err != nil {
		return nil, err
	}
	d := &distInfoBuilder{Project: f.Project, tree: tree, files: map[string][]byte{}}
	if err := d.build(version); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return d.files, nil
}

// distInfoBuilder accumulates files and headers, and records the first error.
type distInfoBuilder struct {
	*Project
	tree     sourcetree.Files
	files    map[string][]byte
	metadata *headers.File
	// licenseText and description are the only values that may span lines.
	licenseText, description string
	err                      error
}

func (d *distInfoBuilder) recordError(key string, err error) {
	if d.err == nil && err != nil {
		d.err = fmt.Errorf("project.%s: %w", key, err)
	}
}

func (d *distInfoBuilder) addHeader(key, header string, values ...string) {
	if values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" }); len(values) > 0 {
		d.recordError(key, d.metadata.Append(header, values...))
	}
}

func (d *distInfoBuilder) build(version pep440.Version) (err error) {
	format := "2.4"
	if d.ImportNames != nil || d.ImportNamespaces != nil {
		format = "2.5"
	}
	if d.metadata, err = headers.Parse([]byte("Metadata-Version: " + format + "\n")); err != nil {
		return err
	}
	d.recordError("name", pep508.CheckName(d.Name))
	d.addHeader("name", "Name", d.Name)
	d.addHeader("version", "Version", version.String())
	d.addHeader("description", "Summary", strings.TrimSpace(d.Description))
	d.addHeader("keywords", "Keywords", strings.Join(d.Keywords, ","))
	d.addPeople("authors", "Author", d.Authors)
	d.addPeople("maintainers", "Maintainer", d.Maintainers)
	d.recordError("license", d.addLicense())
	d.recordError("license-files", d.addLicenseFiles())
	d.addHeader("classifiers", "Classifier", d.Classifiers...)
	for _, label := range slices.Sorted(maps.Keys(d.URLs)) {
		d.addHeader("urls", "Project-URL", label+", "+d.URLs[label])
	}
	_, err = pep440.ParseSpecifiers(d.RequiresPython)
	d.recordError("requires-python", err)
	d.addHeader("requires-python", "Requires-Python", d.RequiresPython)
	if d.err == nil {
		d.err = d.AddRequirements(d.metadata)
	}
	d.addHeader("import-names", "Import-Name", d.ImportNames...)
	if d.ImportNames != nil && len(d.ImportNames) == 0 {
		d.recordError("import-names", d.metadata.Append("Import-Name", "")) // an empty header declares no import names
	}
	d.addHeader("import-namespaces", "Import-Namespace", d.ImportNamespaces...)
	d.recordError("readme", d.addReadme())
	d.addEntryPoints()

	text := string(d.metadata.Bytes())
	if d.licenseText != "" {
		text += "License: " + foldHeaderValue(d.licenseText) + "\n"
	}
	if d.description != "" {
		text += "\n" + d.description
	}
	d.files["METADATA"] = []byte(text)
	return d.err
}

// foldHeaderValue indents after every line boundary of Python's str.splitlines, so that text cannot inject a header.
func foldHeaderValue(text string) string {
	const indent = "\n        "
	var pairs []string
	for _, lineEnd := range []string{"\r\n", "\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"} {
		pairs = append(pairs, lineEnd, indent)
	}
	return strings.NewReplacer(pairs...).Replace(strings.TrimSpace(text))
}

func (d *distInfoBuilder) addPeople(key, header string, people []Person) {
	var names, addresses []string
	for _, person := range people {
		switch {
		case person == Person{}:
			d.recordError(key, errors.New("each entry needs a name or an email"))
		case person.Email == "":
			names = append(names, person.Name)
		case person.Name == "":
			addresses = append(addresses, person.Email)
		case strings.ContainsAny(person.Name, `()<>@,:;."[]\`):
			addresses = append(addresses, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(person.Name)+`" <`+person.Email+">")
		default:
			addresses = append(addresses, person.Name+" <"+person.Email+">")
		}
	}
	d.addHeader(key, header, strings.Join(names, ", "))
	d.addHeader(key, header+"-email", strings.Join(addresses, ", "))
}

func (d *distInfoBuilder) addLicense() (err error) {
	switch license := d.License.(type) {
	case nil:
	case string:
		d.addHeader("license", "License-Expression", license)
	default:
		d.licenseText, err = d.readFileOrText(license)
	}
	return err
}

func (d *distInfoBuilder) addLicenseFiles() error {
	patterns, isList := d.LicenseFiles.([]any)
	if d.LicenseFiles != nil && !isList {
		return errors.New("expected a list of globs")
	}
	for _, item := range patterns {
		pattern, isString := item.(string)
		if !isString {
			return fmt.Errorf("expected a glob string, found %v", item)
		}
		names, err := d.tree.Glob(pattern)
		if err != nil {
			return err
		} else if len(names) == 0 {
			return fmt.Errorf("%q matches no file", pattern)
		}
		for _, name := range names {
			if _, listed := d.files["licenses/"+name]; listed {
				continue
			}
			if d.files["licenses/"+name], err = d.readFile(name); err != nil {
				return err
			}
			d.addHeader("license-files", "License-File", name)
		}
	}
	return nil
}

func (d *distInfoBuilder) addReadme() (err error) {
	if d.Readme == nil {
		return nil
	}
	table, _ := d.Readme.(map[string]any)
	if name, isName := d.Readme.(string); isName {
		byExtension := map[string]string{".md": "text/markdown", ".rst": "text/x-rst"}
		table = map[string]any{"file": name, "content-type": cmp.Or(byExtension[strings.ToLower(path.Ext(name))], "text/plain")}
	}
	contentType, _ := table["content-type"].(string)
	if contentType == "" {
		return errors.New("expected a file name, or a table with a content-type")
	}
	d.addHeader("readme", "Description-Content-Type", contentType)
	d.description, err = d.readFileOrText(table)
	return err
}

// readFileOrText returns the contents of { file = "..." } or { text = "..." }.
func (d *distInfoBuilder) readFileOrText(value any) (string, error) {
	table, _ := value.(map[string]any)
	name, hasFile := table["file"].(string)
	text, hasText := table["text"].(string)
	if hasFile == hasText {
		return "", errors.New("expected a string, or a table with either file or text")
	} else if hasText {
		return text, nil
	}
	data, err := d.readFile(path.Clean(name))
	if err != nil {
		return "", err
	}
	data, err = userfile.DecodeText(data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func (d *distInfoBuilder) readFile(name string) ([]byte, error) {
	path, err := d.tree.Locate(name, ".")
	if err != nil {
		return nil, err
	}
	return userfile.Read(path, limits.Metadata)
}
