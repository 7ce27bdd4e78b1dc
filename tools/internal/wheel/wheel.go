// Package wheel models an immutable upstream wheel with lazily applied changes. It keeps the wheel's
// identity and RECORD consistent, and does not interpret the changes.
//
// Concurrent reads are safe; concurrent modifications are not.
package wheel

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Wheel is an open wheel and the changes made to it.
type Wheel struct {
	// ctx ends with the caller's context, at Close, or at the first error of a parallel operation.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	options  Options
	upstream *archive    // nil for a new wheel
	source   io.ReaderAt // reads upstream until ctx ends
	name     wheelname.Name
	distInfo string
	// members holds files and directory entries by their current names. RECORD is not among them.
	members map[string]*Member
	// ordered holds the same members, and removed ones until sortMembers. It stays nearly sorted, so sorting is cheap.
	ordered     []*Member
	files       []*Member // the result of Members, or nil after a change of names
	removed     map[string]*entry
	record      *entry
	spool       rope.Spool
	hashes      *hashScheduler
	cache       *scanCache // nil if Options.Cache is not used
	diagnostics diagnostics
}

// New returns a wheel with no members. It needs METADATA and WHEEL before it can be written.
func New(ctx context.Context, name wheelname.Name) *Wheel {
	w := &Wheel{name: name, distInfo: name.Stem() + distInfoSuffix, members: map[string]*Member{}, removed: map[string]*entry{}, hashes: &hashScheduler{}}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	return w
}

// Close stops background work and releases the wheel's files.
func (w *Wheel) Close() {
	w.cancel(errClosed)
	w.spool.Close()
	if w.upstream != nil {
		w.upstream.close()
	}
}

// Upstream identifies the file that was opened. It hashes the whole file, once.
func (w *Wheel) Upstream() (manifest.Archive, error) { return w.upstream.identify() }

// Path returns the path that was passed to Open.
func (w *Wheel) Path() string { return w.upstream.file.Name() }

// Members returns the files, sorted by name, without RECORD. The slice must not be modified.
func (w *Wheel) Members() []*Member {
	w.sortMembers()
	return w.files
}

// sortMembers returns the files and directory entries, sorted by name. The slice is valid until the next change.
func (w *Wheel) sortMembers() []*Member {
	if w.files == nil {
		w.ordered = sortByName(slices.DeleteFunc(w.ordered, func(m *Member) bool { return m.isRemoved }))
		w.files = slices.DeleteFunc(slices.Clone(w.ordered), (*Member).isDir)
	}
	return w.ordered
}

// sortByName uses the stable sort because that is faster on nearly sorted input.
func sortByName(members []*Member) []*Member {
	slices.SortStableFunc(members, func(a, b *Member) int { return strings.Compare(a.name, b.name) })
	return members
}

// Names returns the names of Members.
func (w *Wheel) Names() []string { return memberNames(w.Members()) }

func memberNames(members []*Member) []string {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.name
	}
	return names
}

// Removed returns upstream's entries that the wheel no longer has, sorted by name.
func (w *Wheel) Removed() []*Member {
	var members []*Member
	for _, e := range w.removed {
		members = append(members, newMember(e))
	}
	return sortByName(members)
}

// Record returns upstream's RECORD, or nil if it has none.
func (w *Wheel) Record() *Member {
	if w.record == nil {
		return nil
	}
	return newMember(w.record)
}

// Entries returns the files and directory entries, sorted by name, and then upstream's RECORD.
func (w *Wheel) Entries() []*Member {
	entries := slices.Clone(w.sortMembers())
	if w.record != nil {
		entries = append(entries, w.Record())
	}
	return entries
}

// Has reports whether the wheel has a file of that name.
func (w *Wheel) Has(name string) bool { return w.members[name] != nil && !w.members[name].isDir() }

// Member returns a file. The error for a missing one is fs.ErrNotExist, and suggests the most similar name.
func (w *Wheel) Member(name string) (*Member, error) {
	if name == w.recordName() {
		return nil, errRecordIsGenerated
	}
	if !w.Has(name) {
		return nil, &memberpath.NotFoundError{Archive: "wheel", Name: name, Names: w.Names}
	}
	return w.members[name], nil
}

// Read returns a file's contents.
func (w *Wheel) Read(name string) ([]byte, error) {
	member, err := w.Member(name)
	if err != nil {
		return nil, err
	}
	return member.Bytes()
}

// SHA256 returns the hash of a file's contents, which it reads even with Options.TrustRecord.
func (w *Wheel) SHA256(name string) (digest.SHA256, error) {
	member, err := w.Member(name)
	if err != nil {
		return digest.SHA256{}, err
	}
	if !member.Edited() {
		if _, err := member.origin.loadScan(); err != nil {
			return digest.SHA256{}, err
		}
	}
	return member.SHA256()
}

// Put adds a file or replaces its contents, keeping its mode.
func (w *Wheel) Put(name string, data []byte) error { return w.PutReader(name, bytes.NewReader(data)) }

// PutReader is Put for contents of any size. It consumes r before it returns.
func (w *Wheel) PutReader(name string, r io.Reader) error {
	if err := memberpath.CheckFile(name); err != nil {
		return err
	}
	if name == w.recordName() {
		return errRecordIsGenerated
	}
	contents, err := w.spoolContent(name, r)
	if err != nil {
		return err
	}
	if w.members[name] == nil {
		// A member that is removed and added again counts as one modification.
		w.link(&Member{name: name, origin: w.removed[name]})
		delete(w.removed, name)
	}
	w.members[name].content, w.members[name].replaced = contents, true
	return nil
}

// Remove removes a file.
func (w *Wheel) Remove(name string) error {
	member, err := w.Member(name)
	if err == nil {
		w.remove(member)
	}
	return err
}

func (w *Wheel) remove(member *Member) {
	w.unlink(member)
	if member.origin != nil {
		w.removed[member.origin.Name] = member.origin
	}
}

// link adds a member under a name that is unused, or whose directory entry it replaces.
func (w *Wheel) link(member *Member) {
	if previous := w.members[member.name]; previous != nil {
		w.unlink(previous)
	}
	w.members[member.name], w.ordered, w.files = member, append(w.ordered, member), nil
}

func (w *Wheel) unlink(member *Member) {
	delete(w.members, member.name)
	member.isRemoved, w.files = true, nil
}

// Executable reports whether there is such a file and it has an execute bit.
func (w *Wheel) Executable(name string) bool { return w.Has(name) && w.members[name].executable }

// SetExecutable sets or clears a file's execute bits.
func (w *Wheel) SetExecutable(name string, executable bool) error {
	member, err := w.Member(name)
	if err == nil {
		member.executable = executable
	}
	return err
}
