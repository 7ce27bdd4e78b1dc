// Package headers edits METADATA, WHEEL and PKG-INFO. A field keeps its original bytes
// unless its value changes. Headers end where Python's email parser ends them.
package headers

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

// File is a block of headers and the description after it.
type File struct {
	byteOrderMark string
	head          string
	body          string // starts at the line that terminates the headers
	newline       string // line ending for new fields
}

// Parse parses a metadata file. It does not retain data.
func Parse(data []byte) (*File, error) {
	if err := limits.Check("the file", int64(len(data)), limits.Metadata); err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	first := firstLine(text)
	if parseKey(first) == "" {
		return nil, fmt.Errorf("expected a first line such as \"Name: value\", found %.60q", first)
	}
	file := &File{byteOrderMark: string(data[:len(data)-len(text)]), body: text, newline: "\n"}
	if strings.HasSuffix(first, "\r\n") {
		file.newline = "\r\n"
	}
	for line := first; isHeaderLine(line); line = firstLine(file.body) {
		file.body = file.body[len(line):]
	}
	file.head = text[:len(text)-len(file.body)]
	return file, nil
}

// Bytes returns the file's contents, including edits.
func (f *File) Bytes() []byte {
	head := f.head
	if strings.HasSuffix(head, "\r") && strings.HasPrefix(f.body, "\n") {
		head += "\n" // otherwise the CR and the body's leading LF would merge into one CRLF
	}
	return []byte(f.byteOrderMark + head + f.body)
}

// Keys returns each field's key, in its original case.
func (f *File) Keys() []string {
	var keys []string
	for field := range f.fields() {
		keys = append(keys, parseKey(string(field)))
	}
	return keys
}

// Values returns the unfolded, trimmed values of the fields that match key case-insensitively.
func (f *File) Values(key string) []string {
	var values []string
	for field := range f.fields() {
		if field.hasKey(key) {
			values = append(values, field.value())
		}
	}
	return values
}

// NameAndVersion returns the two values that METADATA and PKG-INFO must have exactly once.
func (f *File) NameAndVersion() (name, version string, err error) {
	names, versions := f.Values("Name"), f.Values("Version")
	if len(names) != 1 || len(versions) != 1 {
		return "", "", fmt.Errorf("found %d Name and %d Version headers; expected one of each", len(names), len(versions))
	}
	return names[0], versions[0], nil
}

// Set replaces the values of key's fields in order, appends extra values and removes extra fields.
func (f *File) Set(key string, values ...string) error {
	if err := validateField(key, values...); err != nil {
		return err
	}
	err := f.Edit(key, func(string) (value string, keep bool) {
		if len(values) == 0 {
			return "", false
		}
		value, values = values[0], values[1:]
		return value, true
	})
	if err != nil {
		return err
	}
	return f.Append(key, values...)
}

// Edit calls transform with the value of each of the key's fields, in order, and replaces or removes
// that field. A field whose value is unchanged keeps its bytes.
func (f *File) Edit(key string, transform func(old string) (value string, keep bool)) error {
	var head strings.Builder
	head.Grow(len(f.head))
	for field := range f.fields() {
		if field.hasKey(key) {
			old := field.value()
			value, keep := transform(old)
			if !keep {
				continue
			}
			if value != old {
				if err := validateField(key, value); err != nil {
					return err
				}
				field = field.withValue(value)
			}
		}
		head.WriteString(string(field))
	}
	f.head = head.String()
	return nil
}

// Append adds fields after the last one with this key, or else at the end of the headers.
func (f *File) Append(key string, values ...string) error {
	if err := validateField(key, values...); err != nil || len(values) == 0 {
		return err
	}
	insertOffset, offset := len(f.head), 0
	for field := range f.fields() {
		offset += len(field)
		if field.hasKey(key) {
			insertOffset = offset
		}
	}
	var added strings.Builder
	if insertOffset > 0 && lineEnding(f.head[:insertOffset]) == "" {
		added.WriteString(f.newline)
	}
	for _, value := range values {
		added.WriteString(key + ": " + value + f.newline)
	}
	f.head = f.head[:insertOffset] + added.String() + f.head[insertOffset:]
	return nil
}

// validateField rejects a key or value that would inject another header.
func validateField(key string, values ...string) error {
	if key == "" || parseKey(key+":") != key {
		return fmt.Errorf("%q is not a valid header name: expected ASCII with no spaces or colons", key)
	}
	if i := slices.IndexFunc(values, isUnsafe); i >= 0 {
		return fmt.Errorf("header %s cannot hold %q: expected one line of UTF-8 text, with no line breaks or control characters", key, values[i])
	}
	return nil
}

func isUnsafe(value string) bool { return !textutil.IsSingleLine(strings.ReplaceAll(value, "\t", " ")) }

func (f *File) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := f.head; rest != ""; {
			size := len(firstLine(rest))
			for isContinuation(rest[size:]) {
				size += len(firstLine(rest[size:]))
			}
			if !yield(field(rest[:size])) {
				return
			}
			rest = rest[size:]
		}
	}
}
