package elffile

import (
	"debug/elf"
	"strings"
)

// interpreterTable returns the contents of PT_INTERP, or the zero value for a file without one.
func (f *File) interpreterTable() table {
	if i := f.segmentIndex(elf.PT_INTERP); i >= 0 {
		return f.segments[i].asTable()
	}
	return table{}
}

func (f *File) readInterpreter() error {
	const pathMax = 4096 // the kernel's limit for PT_INTERP
	t := f.interpreterTable()
	if t.size == 0 {
		return nil
	}
	data, err := f.readExtent("the interpreter's path", t.extent, pathMax)
	f.Interpreter, _, _ = strings.Cut(string(data), "\x00")
	return err
}

// interpreterSize is the size of the new interpreter's path with its terminator, or 0 if the path is unchanged.
func (e *editor) interpreterSize() uint64 {
	if e.Interpreter == e.old.Interpreter {
		return 0
	}
	return uint64(len(e.Interpreter)) + 1
}

// writeInterpreter writes a new path to PT_INTERP, which allocateSpace has moved if the path is longer than the old one.
func (e *editor) writeInterpreter() {
	size := e.interpreterSize()
	if size == 0 {
		return
	}
	interp := &e.segments[e.segmentIndex(elf.PT_INTERP)]
	data := make([]byte, max(size, interp.size))
	copy(data, e.Interpreter)
	e.write(interp.offset, data)
	for i := range e.sections {
		if s := &e.sections[i]; s.occupiesFile() && s.extent == interp.extent {
			s.size = size
		}
	}
	interp.size, interp.memorySize = size, size
}
