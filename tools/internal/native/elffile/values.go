package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// Values are what a file tells the loader: the names and search paths in its dynamic section, and two program headers.
type Values struct {
	Soname string
	// Runpath and Rpath are nil when absent. An empty path has one empty element.
	Runpath, Rpath []string
	Needed         []string
	// Interpreter is empty unless the file is a program.
	Interpreter string
	// ExecutableStack is also true if PT_GNU_STACK is absent on a target where the default is executable.
	ExecutableStack bool
}

// Equal reports whether v and other are the same.
func (v Values) Equal(other Values) bool {
	return v.Soname == other.Soname && slices.Equal(v.Runpath, other.Runpath) &&
		slices.Equal(v.Rpath, other.Rpath) && slices.Equal(v.Needed, other.Needed) &&
		v.Interpreter == other.Interpreter && v.ExecutableStack == other.ExecutableStack
}

// JoinPaths joins the entries of each search path with colons.
func (v Values) JoinPaths() manifest.ELFValues {
	return manifest.ELFValues{Soname: v.Soname, Runpath: strings.Join(v.Runpath, ":"), Rpath: strings.Join(v.Rpath, ":"), Needed: v.Needed}
}

// SearchPath returns the effective search path: the loader ignores RPATH if RUNPATH is present.
func (v Values) SearchPath() []string {
	if v.Runpath != nil {
		return v.Runpath
	}
	return v.Rpath
}

// UsesRpath reports whether the effective search path is an RPATH, which the file's dependencies inherit.
func (v Values) UsesRpath() bool { return v.Runpath == nil && v.Rpath != nil }

// isStringEntry reports whether the entry is one of those that Values describes.
func (e *dynamicEntry) isStringEntry() bool {
	return e.is(elf.DT_NEEDED) || e.is(elf.DT_SONAME) || e.is(elf.DT_RUNPATH) || e.is(elf.DT_RPATH)
}

func (f *File) readDynamic() error {
	// The loader uses the virtual address, so the file offset in the program header is not trusted.
	var err error
	if f.dynamic.extent, err = f.mapAddress("the dynamic section", f.dynamic.address, f.dynamic.size); err != nil {
		return err
	}
	data, err := f.readExtent("the dynamic section", f.dynamic.extent, limits.ELFDynamic)
	if err != nil {
		return err
	}
	f.entries = decodeRecords[dynamicEntry](f.Target, data)
	end := slices.IndexFunc(f.entries, func(e dynamicEntry) bool { return e.is(elf.DT_NULL) })
	if end < 0 {
		return errors.New("the dynamic section has no terminating DT_NULL")
	}
	f.entries = f.entries[:end]

	address, hasAddress := f.lookupTag(elf.DT_STRTAB)
	size, _ := f.lookupTag(elf.DT_STRSZ)
	if !hasAddress || size == 0 {
		return errors.New("the dynamic section has no DT_STRTAB or DT_STRSZ")
	}
	if f.dynstr, err = f.mapAddress("the dynamic string table", address, size); err != nil {
		return err
	}
	var offsets []uint64
	for _, e := range f.entries {
		if e.isStringEntry() {
			offsets = append(offsets, e.value)
		}
	}
	if f.stringsByOffset, err = f.readStrings(offsets); err != nil {
		return err
	}
	for _, e := range f.entries {
		switch text := f.stringsByOffset[e.value]; {
		case e.is(elf.DT_NEEDED):
			f.Needed = append(f.Needed, text)
		case e.is(elf.DT_SONAME):
			f.Soname = text
		case e.is(elf.DT_RUNPATH):
			f.Runpath = strings.Split(text, ":")
		case e.is(elf.DT_RPATH):
			f.Rpath = strings.Split(text, ":")
		}
	}
	return nil
}

// lookupTag returns the value of the last entry with tag, which is the one that the loader uses.
func (f *File) lookupTag(tag elf.DynTag) (uint64, bool) {
	for _, e := range slices.Backward(f.entries) {
		if e.is(tag) {
			return e.value, true
		}
	}
	return 0, false
}

// readStrings reads strings in ascending offset order, since seeking backward in the source may be slow.
func (f *File) readStrings(offsets []uint64) (map[uint64]string, error) {
	const chunkSize = 256
	stringsByOffset, total := map[uint64]string{}, 0
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		var text []byte
		for position, terminated := offset, false; !terminated; position += chunkSize {
			if position >= f.dynstr.size {
				return nil, fmt.Errorf("the string at offset %d is not terminated within the dynamic string table (%d bytes)", offset, f.dynstr.size)
			}
			chunk, err := f.readExtent("a dynamic string", extent{f.dynstr.offset + position, min(chunkSize, f.dynstr.size-position)}, chunkSize)
			if err != nil {
				return nil, err
			}
			chunk, _, terminated = bytes.Cut(chunk, []byte{0})
			text, total = append(text, chunk...), total+len(chunk)
			if err := limits.Check("the total size of the dynamic strings", int64(total), limits.ELFDynamic); err != nil {
				return nil, err
			}
		}
		stringsByOffset[offset] = string(text)
	}
	return stringsByOffset, nil
}

// selfRelocatingKind describes a file whose dynamic section serves only its own startup code, and returns "" for any
// other. In glibc, that code aborts if the file has a search path.
func (f *File) selfRelocatingKind() string {
	if len(f.Needed) > 0 || f.segmentIndex(elf.PT_INTERP) >= 0 {
		return ""
	}
	flags, _ := f.lookupTag(elf.DT_FLAGS_1)
	if _, debuggable := f.lookupTag(elf.DT_DEBUG); debuggable || f.Type == elf.ET_EXEC || flags&uint64(elf.DF_1_PIE) != 0 {
		return "statically linked"
	}
	for _, prefix := range []string{"ld-linux", "ld.so.", "ld64.so."} {
		if strings.HasPrefix(f.Soname, prefix) {
			return "the dynamic loader itself"
		}
	}
	return ""
}
