package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
)

// Change is what became of one file. Old is nil for a new file, and New for a deleted one.
type Change struct {
	Name     string
	Old, New *Content
}

// Written is a patch made by Write.
type Written struct {
	Text      []byte
	KeptParts []string // paths that the include globs leave out, carried over from the earlier patch
	Commits   int      // how many commits of the earlier patch the changes replace
}

// Write returns a git-format patch that makes changes when it is applied with options. It takes
// the place of the earlier patch, which may be empty, and keeps all of that patch that options do
// not apply: its messages, and its parts for other files.
func Write(changes []Change, earlier File, options Options) (Written, error) {
	parsed, err := parseAll([]File{earlier}, options)
	if err != nil {
		return Written{}, err
	}
	doc := parsed[0]
	var written Written
	var pieces []string
	place, counted := -1, false
	directories := strings.Repeat("src/", max(options.Strip-1, 0))
	for _, p := range doc.parts {
		pieces = append(pieces, strings.ReplaceAll(p.lead, "\r\n", "\n"))
		counted = counted && !p.startsCommit()
		if !options.selects(p) {
			pieces = append(pieces, p.text)
			written.KeptParts = append(written.KeptParts, p.path())
			continue
		}
		if !counted {
			written.Commits, counted = written.Commits+1, true
		}
		place = len(pieces)
		if name := strip(p.path(), options.Strip); name != "" && options.Strip > 1 {
			directories = strings.TrimSuffix(strip(p.path(), 1), name)
		}
	}
	if place < 0 {
		place = len(pieces)
	}
	f := formatter{}
	if options.Strip > 0 {
		f = formatter{oldRoot: "a/", newRoot: "b/", directories: directories}
	}
	pieces = slices.Insert(pieces, place, f.format(changes))
	written.Text = []byte(strings.Join(pieces, "") + strings.ReplaceAll(doc.tail, "\r\n", "\n"))
	return written, nil
}

// formatter puts before each name what the strip level will take off again.
type formatter struct{ oldRoot, newRoot, directories string }

func (f formatter) format(changes []Change) string {
	changes = slices.SortedFunc(slices.Values(changes), func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
	movedFrom, moved := renames(changes)
	var out strings.Builder
	for _, change := range changes {
		switch source, renamed := movedFrom[change.Name]; {
		case renamed:
			out.WriteString(f.part(source.Name, change.Name, source.Old, change.New))
		case !moved[change.Name] && !change.Old.Equal(change.New):
			out.WriteString(f.part(change.Name, change.Name, change.Old, change.New))
		}
	}
	return out.String()
}

// renames pairs new files with deleted ones of the same contents, which then need not be spelled out.
func renames(changes []Change) (movedFrom map[string]Change, moved map[string]bool) {
	deleted := map[digest.SHA256]Change{}
	for _, change := range changes {
		if change.New == nil && change.Old != nil && len(change.Old.Data) > 0 {
			deleted[digest.Of(change.Old.Data)] = change
		}
	}
	movedFrom, moved = map[string]Change{}, map[string]bool{}
	for _, change := range changes {
		if change.Old != nil || change.New == nil {
			continue
		}
		if source, ok := deleted[digest.Of(change.New.Data)]; ok && !moved[source.Name] {
			movedFrom[change.Name], moved[source.Name] = source, true
		}
	}
	return movedFrom, moved
}

func (f formatter) part(from, to string, old, updated *Content) string {
	oldPath, newPath := quote(f.oldRoot+f.directories+from), quote(f.newRoot+f.directories+to)
	out := gitHeader + oldPath + " " + newPath + "\n"
	var before, after []byte
	oldID, newID := strings.Repeat("0", 40), strings.Repeat("0", 40)
	switch {
	case old == nil:
		out += "new file mode " + mode(updated) + "\n"
		oldPath, after = "/dev/null", updated.Data
	case updated == nil:
		out += "deleted file mode " + mode(old) + "\n"
		newPath, before = "/dev/null", old.Data
	default:
		if before, after = old.Data, updated.Data; old.Executable != updated.Executable {
			out += "old mode " + mode(old) + "\nnew mode " + mode(updated) + "\n"
		}
	}
	if from != to {
		out += fmt.Sprintf("similarity index 100%%\nrename from %s\nrename to %s\n", quote(f.directories+from), quote(f.directories+to))
	}
	switch {
	case bytes.Equal(before, after):
		return out
	case !IsBinary(before) && !IsBinary(after):
		return out + "--- " + terminated(oldPath) + "\n+++ " + terminated(newPath) + "\n" + Hunks(before, after)
	}
	if old != nil {
		oldID = blobID(before)
	}
	if updated != nil {
		newID = blobID(after)
	}
	return out + "index " + oldID + ".." + newID + "\n" + literal(after)
}

func mode(content *Content) string {
	if content.Executable {
		return "100755"
	}
	return "100644"
}

func quote(path string) string {
	if !strings.Contains(path, `"`) && !strings.HasSuffix(path, " ") {
		return path
	}
	return strconv.Quote(path)
}

// terminated ends a path that has spaces with a tab, without which GNU patch cuts it short.
func terminated(path string) string {
	if strings.Contains(path, " ") {
		return path + "\t"
	}
	return path
}
