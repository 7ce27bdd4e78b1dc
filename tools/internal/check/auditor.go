package check

import (
	"context"
	"io"
	"sync"

	"rules_rewheel/tools/internal/wheel"
)

// Auditor checks a wheel that has no upstream, and reuses the caller's pass over its members.
type Auditor struct {
	mu      sync.Mutex
	subject *subject
}

// NewAuditor returns an auditor for w.
func NewAuditor(w *wheel.Wheel) *Auditor { return &Auditor{subject: newWheelSubject(w)} }

// CacheMember parses member now, so that no check inflates it again. contents is nil unless member is an ELF file.
// Calls may be concurrent with each other, but not with other methods.
func (a *Auditor) CacheMember(member *wheel.Member, contents io.ReaderAt) error {
	file, err := readBinary(member)
	if file != nil && contents != nil {
		file.parseLibc(contents)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.subject.binaries[member] = file
	return err
}

// ListFindings returns what the checks find, as if every member were new.
func (a *Auditor) ListFindings(ctx context.Context) ([]Finding, error) {
	return a.subject.runChecks(ctx)
}
