package index

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/python/pep440"
)

const (
	apiVersion   = "1.1"
	htmlPageName = "index.html"
	jsonPageName = "index.json"
)

type hashes map[string]digest.SHA256

// jsonFile is a file of a project's JSON page (PEP 691 and 700).
type jsonFile struct {
	Filename       string    `json:"filename"`
	URL            string    `json:"url"`
	Hashes         hashes    `json:"hashes"`
	Size           int64     `json:"size"`
	RequiresPython string    `json:"requires-python,omitempty"`
	CoreMetadata   hashes    `json:"core-metadata"`
	UploadTime     time.Time `json:"upload-time"`
}

// renderPages returns the text files of the index, by path. entries must be sorted.
func renderPages(entries []entry) map[string]string {
	byProject := map[string][]entry{}
	for _, e := range entries {
		byProject[e.projectName()] = append(byProject[e.projectName()], e)
	}
	files := map[string]string{}
	var (
		links        []string
		names        []map[string]string
		requirements strings.Builder
	)
	for _, name := range slices.Sorted(maps.Keys(byProject)) {
		p := project{name, byProject[name]}
		links, names = append(links, renderAnchor(p.name, "href", p.name+"/")), append(names, map[string]string{"name": p.name})
		files["simple/"+p.name+"/"+htmlPageName], files["simple/"+p.name+"/"+jsonPageName] = p.renderHTML(), p.renderJSON()
		requirements.WriteString(p.renderRequirement())
	}
	files["simple/"+htmlPageName] = renderHTMLPage("Simple index", links)
	files["simple/"+jsonPageName] = renderJSONPage(map[string]any{"projects": names})
	files["requirements.txt"] = requirements.String()
	return files
}

// relativeURL also escapes the plus sign, which some object stores decode as a space.
func (e entry) relativeURL() string {
	return strings.ReplaceAll(url.PathEscape(e.filename), "+", "%2B")
}

func (p project) renderHTML() string {
	var links []string
	for _, e := range p.entries {
		metadata := "sha256=" + e.metadataSHA256.String()
		links = append(links, renderAnchor(e.filename,
			"href", e.relativeURL()+"#sha256="+e.sha256.String(),
			"data-requires-python", e.requiresPython,
			"data-core-metadata", metadata,
			"data-dist-info-metadata", metadata, // legacy attribute name, for older clients
			"data-upload-time", e.uploadTime.Format(time.RFC3339))) // no PEP defines it, but uv reads it
	}
	return renderHTMLPage("Links for "+p.name, links)
}

func (p project) renderJSON() string {
	var files []jsonFile
	var versions []string
	for _, e := range p.entries {
		files = append(files, jsonFile{e.filename, e.relativeURL(), hashes{"sha256": e.sha256}, e.size, e.requiresPython, hashes{"sha256": e.metadataSHA256}, e.uploadTime})
		versions = append(versions, e.name.Version.String())
	}
	slices.Sort(versions)
	return renderJSONPage(map[string]any{"name": p.name, "versions": slices.Compact(versions), "files": files})
}

// renderRequirement pins the newest version. Only one can be installed, so the others are comments.
func (p project) renderRequirement() string {
	var text strings.Builder
	newest := p.entries[len(p.entries)-1].name.Version
	for i, e := range p.entries {
		version := e.name.Version
		comment, separator := "# ", " "
		if pep440.Compare(version, newest) == 0 {
			comment, separator = "", " \\\n    "
		}
		if i == 0 || pep440.Compare(version, p.entries[i-1].name.Version) != 0 {
			fmt.Fprintf(&text, "\n%s%s==%s", comment, p.name, version)
		}
		fmt.Fprintf(&text, "%s--hash=sha256:%s", separator, e.sha256)
	}
	return text.String()[1:] + "\n"
}

// renderAnchor takes attributes as alternating names and values, and omits empty values.
func renderAnchor(text string, attributes ...string) string {
	var tag strings.Builder
	tag.WriteString("<a")
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			fmt.Fprintf(&tag, ` %s="%s"`, pair[0], html.EscapeString(pair[1]))
		}
	}
	return tag.String() + ">" + html.EscapeString(text) + "</a><br>\n"
}

func renderHTMLPage(title string, anchors []string) string {
	return fmt.Sprintf(`<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="pypi:repository-version" content="%s">
<title>%s</title>
</head>
<body>
%s</body>
</html>
`, apiVersion, html.EscapeString(title), strings.Join(anchors, ""))
}

func renderJSONPage(fields map[string]any) string {
	fields["meta"] = map[string]string{"api-version": apiVersion}
	text, _ := json.MarshalIndent(fields, "", "  ") // strings and numbers always encode
	return string(text) + "\n"
}
