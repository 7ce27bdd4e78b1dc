package pep508

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
)

const whitespace = " \t"

// Requirement is "name[extras] specifiers ; marker" or "name[extras] @ URL ; marker".
type Requirement struct {
	Name       string   // not normalized
	Extras     []string // not normalized
	Specifiers pep440.Specifiers
	URL        string
	Marker     Marker

	// The source text of the name and extras, the specifiers or URL, and the marker, for byte-preserving edits.
	head, constraint, tail string
}

// Parse parses a requirement. On error it still returns every valid part, so that
// a line which installers reject, such as "pytz>dev", can still be found and repaired.
func Parse(text string) (Requirement, error) {
	r := splitRequirement(strings.Trim(text, whitespace))
	// All three run even after an error.
	if err := cmp.Or(r.parseHead(), r.parseConstraint(), r.parseTail()); err != nil {
		return r, fmt.Errorf("%.200q is not a requirement: %w", text, err)
	}
	return r, nil
}

func splitRequirement(text string) Requirement {
	rest := strings.TrimLeft(text, nameCharacters)
	r := Requirement{Name: text[:len(text)-len(rest)]}
	if strings.HasPrefix(strings.TrimLeft(rest, whitespace), "[") {
		_, rest, _ = strings.Cut(rest, "]")
	}
	r.head = text[:len(text)-len(rest)]

	if url, isURL := strings.CutPrefix(strings.TrimLeft(rest, whitespace), "@"); isURL {
		// A URL may contain semicolons, so only whitespace terminates it.
		url = strings.TrimLeft(url, whitespace)
		if end := strings.IndexAny(url, whitespace); end >= 0 {
			r.tail = url[end:]
		}
	} else if specifiers, _, hasMarker := strings.Cut(rest, ";"); hasMarker {
		r.tail = rest[len(strings.TrimRight(specifiers, whitespace)):]
	}
	r.constraint = rest[:len(rest)-len(r.tail)]
	return r
}

func (r *Requirement) parseHead() error {
	if err := CheckName(r.Name); err != nil {
		return err
	}
	_, list, _ := strings.Cut(r.head, "[")
	list, closed := strings.CutSuffix(list, "]")
	if r.head != r.Name && !closed {
		return errors.New("expected ] after the extras")
	}
	if strings.Trim(list, whitespace) == "" {
		return nil
	}
	for extra := range strings.SplitSeq(list, ",") {
		extra = strings.Trim(extra, whitespace)
		if err := CheckName(extra); err != nil {
			return err
		}
		r.Extras = append(r.Extras, extra)
	}
	return nil
}

func (r *Requirement) parseConstraint() (err error) {
	text := strings.Trim(r.constraint, whitespace)
	if url, isURL := strings.CutPrefix(text, "@"); isURL {
		if r.URL = strings.TrimLeft(url, whitespace); r.URL == "" {
			return errors.New("expected a URL after @")
		}
		return nil
	}
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		text = text[1 : len(text)-1]
	}
	r.Specifiers, err = pep440.ParseSpecifiers(text)
	return err
}

func (r *Requirement) parseTail() (err error) {
	if r.tail == "" {
		return nil
	}
	marker, ok := strings.CutPrefix(strings.TrimLeft(r.tail, whitespace), ";")
	if !ok {
		return errors.New(`expected the end, or " ; " and a marker, after the URL`)
	}
	r.Marker, err = ParseMarker(marker)
	return err
}

// String returns the requirement's source text.
func (r Requirement) String() string {
	return r.head + r.constraint + r.tail
}

// WithConstraint returns r's text with the specifiers or URL of target. The name, extras and marker keep their bytes.
func (r Requirement) WithConstraint(target Requirement) string {
	tail := r.tail
	if target.URL != "" && strings.HasPrefix(tail, ";") {
		tail = " " + tail
	}
	return r.head + target.constraint + tail
}

// WithExtraMarker returns r's text with the condition `extra == "NAME"` added to its marker.
func (r Requirement) WithExtraMarker(extra string) string {
	marker := `extra == "` + NormalizeName(extra) + `"`
	if _, old, ok := strings.Cut(r.tail, ";"); ok {
		marker = "(" + strings.TrimLeft(old, whitespace) + ") and " + marker
	}
	if r.URL != "" {
		return r.head + r.constraint + " ; " + marker
	}
	return r.head + r.constraint + "; " + marker
}
