package check

import (
	"bytes"
	"cmp"
	"path"

	"rules_rewheel/tools/internal/wheel"
)

// findReferences maps each file or symbol name to the first of members whose contents have it.
func findReferences(members []*wheel.Member, names []string) (map[string]*wheel.Member, error) {
	search := referenceSearch{namesBySuffix: map[string][]string{}, references: map[string]*wheel.Member{}}
	for _, name := range names {
		suffix := cmp.Or(path.Ext(name), name)
		search.namesBySuffix[suffix], search.overlap = append(search.namesBySuffix[suffix], name), max(search.overlap, len(name))
	}
	for _, member := range members {
		search.member, search.window = member, search.window[:0]
		if _, err := member.WriteTo(&search); err != nil {
			return nil, err
		}
	}
	return search.references, nil
}

// referenceSearch scans a stream once for each file extension, however many names have it.
type referenceSearch struct {
	namesBySuffix map[string][]string
	references    map[string]*wheel.Member
	member        *wheel.Member
	// window starts with the last overlap bytes of the previous writes.
	window  []byte
	overlap int
}

func (r *referenceSearch) Write(data []byte) (int, error) {
	r.window = append(r.window, data...)
	for suffix, names := range r.namesBySuffix {
		for end := 0; ; {
			index := bytes.Index(r.window[end:], []byte(suffix))
			if end += index + len(suffix); index < 0 || end == len(r.window) {
				break
			}
			// a.c does not match a.cpp. Rust's strings have no terminator, so any byte may follow them.
			if next := r.window[end]; suffix != ".rs" && 'a' <= next && next <= 'z' {
				continue
			}
			for _, name := range names {
				if r.references[name] == nil && bytes.HasSuffix(r.window[:end], []byte(name)) {
					r.references[name] = r.member
				}
			}
		}
	}
	r.window = r.window[:copy(r.window, r.window[max(0, len(r.window)-r.overlap):])]
	return len(data), nil
}
