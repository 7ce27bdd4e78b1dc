package lockfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"rules_rewheel/tools/internal/base/userfile"
)

// document is a text file in a normal form (UTF-8, LF, a final newline), and how it was saved.
type document struct {
	text            string
	encoding        encoding.Encoding
	newline         string
	hasFinalNewline bool
}

// span is a range of byte offsets in a document's text.
type span struct{ start, end int }

// replacement puts text in place of a span, which is empty for an insertion.
type replacement struct {
	span
	text string
}

func decodeDocument(data []byte) (document, error) {
	text, err := userfile.DecodeText(data)
	d := document{text: string(text), encoding: encoding.Nop, newline: "\n"}
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		d.encoding = unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		d.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		d.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	// Mixed line endings are left as they are.
	if count := strings.Count(d.text, "\n"); count == 0 && strings.Contains(d.text, "\r") {
		d.newline = "\r"
	} else if count > 0 && count == strings.Count(d.text, "\r\n") {
		d.newline = "\r\n"
	}
	d.text = strings.ReplaceAll(d.text, d.newline, "\n")
	if d.hasFinalNewline = d.text == "" || strings.HasSuffix(d.text, "\n"); !d.hasFinalNewline {
		d.text += "\n"
	}
	return d, err
}

// encode returns text in the form in which the document was saved.
func (d document) encode(text string) ([]byte, error) {
	if !d.hasFinalNewline {
		text = strings.TrimSuffix(text, "\n")
	}
	return d.encoding.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", d.newline)))
}

// applyReplacements returns the edited text. Spans must not overlap; insertions at one offset keep their order.
func (d document) applyReplacements(replacements []replacement) string {
	slices.SortStableFunc(replacements, func(a, b replacement) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var result strings.Builder
	offset := 0
	for _, r := range replacements {
		result.WriteString(d.text[offset:max(offset, r.start)])
		result.WriteString(r.text)
		offset = max(offset, r.end)
	}
	return result.String() + d.text[offset:]
}

func (d document) slice(s span) string { return d.text[s.start:s.end] }

// expandToLines extends s to whole lines, including the last newline.
func (d document) expandToLines(s span) span {
	return span{strings.LastIndexByte(d.text[:s.start], '\n') + 1, s.end + strings.IndexByte(d.text[s.end:], '\n') + 1}
}
