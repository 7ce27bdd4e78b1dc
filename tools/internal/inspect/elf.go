package inspect

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/wheel"
)

// ELF holds a member's dynamic linking information.
type ELF struct {
	Member  string `json:"member"`
	Machine string `json:"machine,omitempty"`
	// NotDynamic is the kind of file, if it is not dynamically linked.
	NotDynamic string `json:"not_dynamic,omitempty"`
	manifest.ELFValues
}

// ReadELF returns nil if member is not an ELF file.
func ReadELF(member *wheel.Member) (*ELF, error) {
	contents, err := openELF(member)
	if contents == nil || err != nil {
		return nil, err
	}
	identity, values, err := elffile.ReadValues(contents, member.Size())
	return newELF(member.Name(), identity, values, err)
}

// openELF returns nil if member is not an ELF file.
func openELF(member *wheel.Member) (io.ReaderAt, error) {
	if head, err := member.Head(len(elf.ELFMAG)); err != nil || string(head) != elf.ELFMAG {
		return nil, err
	}
	return member.Open()
}

// newELF converts the result of parsing a member, including parseErr.
func newELF(member string, identity elffile.Identity, values elffile.Values, parseErr error) (*ELF, error) {
	if notDynamic, ok := errors.AsType[*elffile.NotDynamicError](parseErr); ok {
		return &ELF{Member: member, NotDynamic: notDynamic.Kind}, nil
	}
	if parseErr != nil {
		return nil, fmt.Errorf("member %s: %w", member, parseErr)
	}
	machine := strings.ToLower(strings.TrimPrefix(identity.Machine.String(), "EM_"))
	return &ELF{Member: member, Machine: machine, ELFValues: values.JoinPaths()}, nil
}
