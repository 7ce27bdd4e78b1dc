package elffile

import (
	"debug/elf"
	"slices"
)

func (f *File) hasExecutableStack() bool {
	if f.segmentIndex(elf.PT_GNU_STACK) < 0 {
		// glibc's default is executable, except on these targets.
		return !slices.Contains([]elf.Machine{elf.EM_AARCH64, elf.EM_PPC64, elf.EM_RISCV, elf.EM_LOONGARCH}, f.Machine)
	}
	return slices.ContainsFunc(f.segments, func(s segment) bool { return s.is(elf.PT_GNU_STACK) && s.flags&uint64(elf.PF_X) != 0 })
}

// clearExecutableStack clears PF_X in PT_GNU_STACK. If it must add that segment, allocateSpace allocates the header.
func (e *editor) clearExecutableStack() {
	if e.segmentIndex(elf.PT_GNU_STACK) < 0 {
		stack := segment{kind: uint64(elf.PT_GNU_STACK), flags: uint64(elf.PF_R | elf.PF_W), align: 16}
		// Growing the table takes a second header, for the segment that holds what it displaces.
		_, growsInPlace := e.old.findDisplacedTables(e.old.segmentTable(), 2*e.header.segmentSize)
		if i := e.findReusableSegment(growsInPlace); i >= 0 {
			e.segments = slices.Delete(e.segments, i, i+1)
		}
		e.segments = append(e.segments, stack)
	}
	for i := range e.segments {
		if e.segments[i].is(elf.PT_GNU_STACK) {
			e.segments[i].flags &^= uint64(elf.PF_X)
		}
	}
}
