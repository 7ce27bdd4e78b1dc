package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/rope"
)

// editor holds a mutable copy of the file's headers, and the pending writes.
type editor struct {
	File
	old *File

	// stringOffsets and dynstrTail are searched by internString before it adds a string.
	stringOffsets map[string]uint64
	dynstrTail    []byte
	addedStrings  []byte

	writes  writeLog
	padding uint64
	tail    []byte
}

// newEditor returns an editor that has made no change yet.
func (f *File) newEditor() (*editor, error) {
	e := &editor{File: *f, old: f}
	e.segments, e.sections, e.entries = slices.Clone(f.segments), slices.Clone(f.sections), slices.Clone(f.entries)
	return e, f.checkSections()
}

// Edit returns the overlay that gives the file the requested values, or nil if it already has them. renamed maps old
// DT_NEEDED names to new ones, so that their Verneed entries are updated too. Nothing that code can reference is moved,
// and no string is overwritten, since strings may share a suffix. An executable stack can be cleared, but not set.
func (f *File) Edit(requested Values, renamed map[string]string) (*rope.Overlay, error) {
	if f.Equal(requested) && len(renamed) == 0 {
		return nil, nil
	}
	if requested.Interpreter != f.Interpreter && f.Interpreter == "" {
		return nil, errors.New("it is not a program, so it has no interpreter")
	}
	e, err := f.newEditor()
	if err != nil {
		return nil, err
	}
	if err := e.indexStrings(); err != nil {
		return nil, err
	}
	e.setEntries(requested)
	if err := e.editVerneeds(requested.Needed, renamed); err != nil {
		return nil, err
	}
	e.Interpreter = requested.Interpreter
	if requested.ExecutableStack != f.ExecutableStack {
		e.clearExecutableStack()
	}
	if err := e.allocateSpace(); err != nil {
		return nil, err
	}
	e.writeInterpreter()
	e.writeDynamic()
	overlay := e.buildOverlay()
	if _, err := f.Reopen(overlay, requested); err != nil {
		return nil, err
	}
	return overlay, nil
}

// checkSections rejects section headers that disagree with the program headers and dynamic entries, because the section
// headers determine which bytes are free.
func (f *File) checkSections() error {
	if f.sectionsErr != nil || len(f.sections) == 0 {
		return f.sectionsErr
	}
	if f.findSection(elf.SHT_DYNAMIC).extent != f.dynamic.extent {
		return fmt.Errorf("no section header describes the dynamic section (%d bytes at offset %d)", f.dynamic.size, f.dynamic.offset)
	}
	if f.dynstrIndex() < 0 {
		return fmt.Errorf("no section header describes the dynamic string table (%d bytes at offset %d)", f.dynstr.size, f.dynstr.offset)
	}
	return nil
}

func (f *File) dynstrIndex() int {
	return slices.IndexFunc(f.sections, func(s section) bool { return s.is(elf.SHT_STRTAB) && s.extent == f.dynstr })
}

// indexStrings reads only the end of the string table, where earlier edits appended their strings.
func (e *editor) indexStrings() (err error) {
	const searchLimit = 64 << 10
	e.stringOffsets = map[string]uint64{}
	for _, old := range e.entries {
		if old.isStringEntry() {
			e.stringOffsets[e.stringsByOffset[old.value]] = old.value
		}
	}
	size := min(e.dynstr.size, searchLimit)
	e.dynstrTail, err = e.readExtent("the dynamic string table", extent{e.dynstr.end() - size, size}, searchLimit)
	return err
}

// internString returns the offset of text in the string table, and appends it if it is absent.
func (e *editor) internString(text string) uint64 {
	if _, known := e.stringOffsets[text]; !known {
		terminated := append([]byte(text), 0)
		if i := bytes.Index(e.dynstrTail, terminated); i >= 0 {
			e.stringOffsets[text] = e.old.dynstr.size - uint64(len(e.dynstrTail)-i)
		} else {
			e.stringOffsets[text] = e.old.dynstr.size + uint64(len(e.addedStrings))
			e.addedStrings = append(e.addedStrings, terminated...)
		}
	}
	return e.stringOffsets[text]
}

func (e *editor) setEntries(requested Values) {
	e.entries = nil
	add := func(tag elf.DynTag, text string) {
		e.entries = append(e.entries, dynamicEntry{uint64(tag), e.internString(text)})
	}
	for _, name := range requested.Needed {
		add(elf.DT_NEEDED, name)
	}
	if requested.Soname != "" {
		add(elf.DT_SONAME, requested.Soname)
	}
	if len(requested.Rpath) > 0 {
		add(elf.DT_RPATH, strings.Join(requested.Rpath, ":"))
	}
	if len(requested.Runpath) > 0 {
		add(elf.DT_RUNPATH, strings.Join(requested.Runpath, ":"))
	}
	for i, old := range e.old.entries {
		if e.isSelfRelative(old) {
			old.value += e.entryAddress(i) // absolute until writeDynamic knows the entry's new address
		}
		if !old.isStringEntry() {
			e.entries = append(e.entries, old)
		}
	}
}

func (e *editor) isSelfRelative(candidate dynamicEntry) bool {
	return e.Machine == elf.EM_MIPS && candidate.is(elf.DT_MIPS_RLD_MAP_REL)
}

func (e *editor) entryAddress(index int) uint64 {
	return e.dynamic.address + uint64(index)*sizeOf[dynamicEntry](e.Target)
}

func (e *editor) setValue(tag elf.DynTag, value uint64) {
	for i := range e.entries {
		if e.entries[i].is(tag) {
			e.entries[i].value = value
		}
	}
}

func (e *editor) writeDynamic() {
	// Removed entries become DT_NULL, which a later edit can reuse.
	count := min(uint64(max(len(e.entries), len(e.old.entries))+1), e.dynamic.size/sizeOf[dynamicEntry](e.Target))
	entries := make([]dynamicEntry, count)
	copy(entries, e.entries)
	for i := range entries {
		if e.isSelfRelative(entries[i]) {
			entries[i].value -= e.entryAddress(i)
		}
	}
	e.write(e.dynamic.offset, encodeRecords(e.Target, entries...))
}

// buildOverlay writes the headers that changed, and returns all writes.
func (e *editor) buildOverlay() *rope.Overlay {
	if e.header != e.old.header {
		e.write(elf.EI_NIDENT, encodeRecords(e.Target, e.header))
	}
	if !slices.Equal(e.segments, e.old.segments) {
		e.write(e.header.segmentsOffset, encodeRecords(e.Target, e.segments...))
	}
	for i, s := range e.sections {
		if s != e.old.sections[i] {
			e.write(e.header.sectionsOffset+uint64(i)*e.header.sectionSize, encodeRecords(e.Target, s))
		}
	}
	return &rope.Overlay{Spans: e.writes.mergeSpans(), Padding: int64(e.padding), Tail: e.tail}
}

// write overwrites bytes of the original file or of the appended tail.
func (e *editor) write(offset uint64, data []byte) {
	if tailOffset := e.size + e.padding; offset >= tailOffset {
		copy(e.tail[offset-tailOffset:], data)
	} else {
		e.writes = append(e.writes, rope.Span{Offset: int64(offset), Data: data})
	}
}

// Reopen parses the result of overlay and checks its values, to detect overlapping structures where a write to one corrupts another.
func (f *File) Reopen(overlay *rope.Overlay, expected Values) (*File, error) {
	if overlay == nil {
		return f, nil
	}
	edited, err := overlay.Apply(f.source, int64(f.size))
	if err != nil {
		return nil, err
	}
	result, err := Open(edited, edited.Size())
	if err == nil {
		err = result.checkSections()
	}
	if err != nil {
		return nil, fmt.Errorf("after the edit, %v", err) //nolint:errorlint // callers would skip the file on a wrapped NotDynamicError
	}
	if !result.Equal(expected) {
		return nil, fmt.Errorf("after the edit, the file has %+v, expected %+v", result.Values, expected)
	}
	return result, nil
}
