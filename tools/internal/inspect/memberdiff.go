package inspect

import (
	"context"

	"golang.org/x/sync/semaphore"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/wheel"
)

// The values of MemberDiff.Status.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// MemberDiff describes an added, removed or changed member.
type MemberDiff struct {
	Name   string     `json:"name"`
	Status string     `json:"status"`
	Old    *FileState `json:"old,omitempty"`
	New    *FileState `json:"new,omitempty"`
	// SameContents is true if only the execute bit differs.
	SameContents bool `json:"same_contents,omitempty"`
	// Hunks is the unified diff of a text file that was added or changed.
	Hunks string      `json:"hunks,omitempty"`
	ELF   []FieldDiff `json:"elf,omitempty"`
}

// FileState is one side of a MemberDiff.
type FileState struct {
	Name       string `json:"name"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable"`
}

// maxBytesInFlight bounds the text that all workers hold. A diff takes several times the size of its inputs.
const maxBytesInFlight = 8 << 20

type memberPair struct {
	old, new *wheel.Member // nil if absent
	diff     *MemberDiff
	err      error
}

func (p *memberPair) compare(withHunks bool, budget *semaphore.Weighted) (*MemberDiff, error) {
	m := &MemberDiff{Old: newFileState(p.old), New: newFileState(p.new), Status: Changed}
	var err error
	switch {
	case m.New == nil:
		m.Name, m.Status = m.Old.Name, Removed
		return m, nil
	case m.Old == nil:
		m.Status = Added
	default:
		if m.SameContents, err = p.old.SameContents(p.new); err != nil || m.SameContents && m.Old.Executable == m.New.Executable {
			return nil, err
		}
	}
	if m.Name = m.New.Name; m.SameContents {
		return m, nil
	}
	m.ELF = p.compareELF()
	if withHunks {
		m.Hunks, err = p.computeHunks(budget)
	}
	return m, err
}

// computeHunks returns "" unless both sides are text within the limits.
func (p *memberPair) computeHunks(budget *semaphore.Weighted) (string, error) {
	sides := [...]*wheel.Member{p.old, p.new}
	var totalSize int64
	for _, side := range sides {
		if side == nil {
			continue
		}
		if head, err := side.Head(patch.SniffSize); err != nil || patch.IsBinary(head) || side.Size() > limits.InMemory {
			return "", err
		}
		totalSize += side.Size()
	}
	// Acquire needs no cancellation: that fails the holders' reads, so they release their bytes.
	_ = budget.Acquire(context.Background(), min(totalSize, maxBytesInFlight))
	defer budget.Release(min(totalSize, maxBytesInFlight))
	var texts [len(sides)][]byte // an absent member is empty text
	for i, side := range sides {
		if side == nil {
			continue
		}
		data, err := side.Bytes()
		if err != nil || patch.IsBinary(data) || limits.CheckLines(side.Name(), data) != nil {
			return "", err
		}
		texts[i] = data
	}
	return patch.FormatHunks(texts[0], texts[1]), nil
}

func (p *memberPair) compareELF() []FieldDiff {
	if p.old == nil {
		return nil
	}
	// One member may be most of the wheel, so both sides are read concurrently.
	oldResult := make(chan *ELF, 1)
	go func() { oldResult <- readELFOrEmpty(p.old) }()
	updated, old := readELFOrEmpty(p.new), <-oldResult
	toList := func(value string) []string {
		if value == "" {
			return nil
		}
		return []string{value}
	}
	fields := appendFieldDiff(nil, "machine", toList(old.Machine), toList(updated.Machine))
	fields = appendFieldDiff(fields, "SONAME", toList(old.Soname), toList(updated.Soname))
	fields = appendFieldDiff(fields, "RUNPATH", toList(old.Runpath), toList(updated.Runpath))
	fields = appendFieldDiff(fields, "RPATH", toList(old.Rpath), toList(updated.Rpath))
	return appendFieldDiff(fields, "NEEDED", old.Needed, updated.Needed)
}

func newFileState(member *wheel.Member) *FileState {
	if member == nil {
		return nil
	}
	return &FileState{member.Name(), member.Size(), member.Executable()}
}

// readELFOrEmpty returns empty values for a non-ELF or malformed member, which is still listed as changed.
func readELFOrEmpty(member *wheel.Member) *ELF {
	if file, _ := ReadELF(member); file != nil {
		return file
	}
	return &ELF{}
}
