// Package sdist turns a source distribution into a patched, reproducible one.
package sdist

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// member is a regular file, or a symbolic link if linkTarget is set.
type member struct {
	contents   *io.SectionReader
	linkTarget string
	executable bool
	edited     bool
}

// Archive holds an sdist's members, keyed by path relative to its root directory. It implements edit.Tree.
type Archive struct {
	members map[string]*member
	// directories maps each upstream directory entry to whether it contained a member.
	directories map[string]bool
	spool       rope.Spool
	upstream    manifest.Archive
	// upstreamMembers shares its unedited members with members, so an edit replaces a member instead of mutating it.
	upstreamMembers map[string]*member
}

// Close frees the archive's temporary storage.
func (a *Archive) Close() { a.spool.Close() }

// Upstream identifies the file that was opened.
func (a *Archive) Upstream() manifest.Archive { return a.upstream }

func (a *Archive) Names() []string { return slices.Sorted(maps.Keys(a.members)) }

func (a *Archive) Has(name string) bool { return a.members[name] != nil }

func (a *Archive) Executable(name string) bool { return a.Has(name) && a.members[name].executable }

func (a *Archive) newMissingError(name string) error {
	return &memberpath.NotFoundError{Archive: "sdist", Name: name, Names: a.Names}
}

func (a *Archive) findRegularFile(name string) (*member, error) {
	switch m := a.members[name]; {
	case m == nil:
		return nil, a.newMissingError(name)
	case m.linkTarget != "":
		return nil, fmt.Errorf("member %s is a symbolic link to %s; specify the link's target instead", name, m.linkTarget)
	default:
		return m, nil
	}
}

func (m *member) newReader() io.Reader { return io.NewSectionReader(m.contents, 0, m.contents.Size()) }

func (a *Archive) Read(name string) ([]byte, error) { return a.readWithLimit(name, limits.InMemory) }

func (a *Archive) readWithLimit(name string, limit int64) ([]byte, error) {
	m, err := a.findRegularFile(name)
	if err != nil {
		return nil, err
	}
	if err := limits.Check("member "+name, m.contents.Size(), limit); err != nil {
		return nil, err
	}
	data := make([]byte, m.contents.Size())
	_, err = io.ReadFull(m.newReader(), data)
	return data, err
}

// ReadUpstream returns the contents that a file has before any edit.
func (a *Archive) ReadUpstream(name string) ([]byte, error) {
	return (&Archive{members: a.upstreamMembers}).readWithLimit(name, limits.Metadata)
}

func (a *Archive) SHA256(name string) (digest.SHA256, error) {
	m, err := a.findRegularFile(name)
	if err != nil {
		return digest.SHA256{}, err
	}
	sum, _, err := digest.OfReader(m.newReader())
	return sum, err
}

func (a *Archive) Put(name string, data []byte) error {
	return a.PutReader(name, bytes.NewReader(data))
}

func (a *Archive) PutReader(name string, r io.Reader) error {
	if err := memberpath.CheckFile(name); err != nil {
		return err
	}
	builder := a.spool.NewBuilder()
	if _, err := io.Copy(builder, r); err != nil {
		return err
	}
	contents, err := builder.Finish()
	a.members[name] = &member{contents: io.NewSectionReader(contents, 0, contents.Size()), executable: a.Executable(name), edited: true}
	return err
}

// putIfChanged skips an unchanged member, so that it is not marked as edited.
func (a *Archive) putIfChanged(name string, old, data []byte) error {
	if bytes.Equal(old, data) {
		return nil
	}
	return a.Put(name, data)
}

func (a *Archive) Remove(name string) error {
	if !a.Has(name) {
		return a.newMissingError(name)
	}
	delete(a.members, name)
	return nil
}

func (a *Archive) SetExecutable(name string, executable bool) error {
	m, err := a.findRegularFile(name)
	if err == nil {
		edited := *m
		edited.executable, a.members[name] = executable, &edited
	}
	return err
}
