package wheel

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/archive/zipfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/record"
)

// WriteResult describes the output of Write.
type WriteResult struct {
	Archive manifest.Archive
	Changes []manifest.Change
	Repairs []manifest.Repair
}

// Write writes the wheel in canonical form, and concurrently completes the validation of upstream.
// After an error, the caller must discard the output.
func (w *Wheel) Write(out io.Writer) (WriteResult, error) {
	result, err := w.writeArchive(out)
	if err != nil {
		return WriteResult{}, w.upstream.wrapError(err)
	}
	return result, w.ValidateArchive()
}

func (w *Wheel) writeArchive(out io.Writer) (WriteResult, error) {
	w.removeEmptiedDirectories()
	members := w.sortMembers()
	if err := cmp.Or(slices.Concat(w.findLayoutErrors(), w.findSignatureErrors(), []error{w.CheckIdentity()})...); err != nil {
		return WriteResult{}, err
	}

	stream := w.hashes.newStream(w.ctx, out)
	defer stream.close()
	w.hashes.update(func() { w.hashes.expectsOutput = false })
	written := WriteResult{Archive: manifest.Archive{Filename: w.name.String()}}
	var newRecord *Member
	write := func() (err error) {
		if newRecord, err = w.writeMembers(zipfile.NewWriter(stream), members); err == nil {
			written.Archive.SHA256, written.Archive.Size, err = stream.finish()
		}
		return err
	}
	validate := func() (err error) {
		if err = w.validateMembers(); err == nil {
			w.saveScan()
		}
		return err
	}
	var err error
	if !w.options.Stored {
		err = w.runConcurrently(write, validate)
	} else if err = w.runConcurrently(write); err == nil { // storing a member inflates it, which validates it
		err = validate()
	}
	if err != nil {
		return WriteResult{}, err
	}
	written.Repairs = w.ListRepairs()
	written.Changes, err = w.listChanges(append(slices.Clip(members), newRecord))
	return written, err
}

// writeMembers copies members in order, while other goroutines compress and hash edited members, and then
// build and compress the new RECORD. It closes the archive.
func (w *Wheel) writeMembers(archive *zipfile.Writer, members []*Member) (newRecord *Member, err error) {
	write := func() error {
		for _, member := range members {
			if err := w.writeMember(archive, member); err != nil {
				return err
			}
		}
		return nil
	}
	prepare := func() error {
		edited := slices.DeleteFunc(slices.Clone(members), func(member *Member) bool { return !member.Edited() })
		err := w.ForEach(edited, func(member *Member) error {
			if _, _, err := member.pack(w.options.Stored); err != nil {
				return err
			}
			_, err := member.SHA256()
			return err
		})
		if err != nil {
			return err
		}
		if newRecord, err = w.buildRecord(); err == nil {
			_, _, err = newRecord.pack(w.options.Stored)
		}
		return err
	}
	if err := w.runConcurrently(write, prepare); err != nil {
		return nil, err
	}
	if err := w.writeMember(archive, newRecord); err != nil {
		return nil, err
	}
	return newRecord, archive.Close()
}

func (w *Wheel) writeMember(archive *zipfile.Writer, member *Member) error {
	header, body, err := member.pack(w.options.Stored)
	if err != nil {
		return err
	}
	return archive.Add(header, body)
}

func (w *Wheel) buildRecord() (*Member, error) {
	rows := append(make([]record.Row, 0, len(w.members)+1), record.Row{Path: w.recordName(), Size: -1})
	for _, member := range w.Members() {
		sum, err := w.getExpectedSHA256(member)
		if err != nil {
			return nil, err
		}
		rows = append(rows, record.Row{Path: member.name, Algorithm: "sha256", Digest: sum[:], Size: member.Size()})
	}
	text, sums, contents := record.Format(rows), newChecksums(w.hashes), &rope.Rope{}
	contents.AppendBytes(text)
	_, err := sums.Write(text)
	return &Member{name: w.recordName(), origin: w.record, content: w.newContent(contents, sums)}, err
}

// getExpectedSHA256 does not wait for a member's validation if a mismatch with upstream's RECORD fails the write.
func (w *Wheel) getExpectedSHA256(member *Member) (digest.SHA256, error) {
	if !member.Edited() && !w.options.RepairRecord && !w.options.Lenient {
		if sum, ok := member.origin.recordedHash(); ok {
			return sum, nil
		}
	}
	return member.SHA256()
}

// removeEmptiedDirectories drops the entry of a directory whose files were all removed, which would
// otherwise be installed as an empty namespace package.
func (w *Wheel) removeEmptiedDirectories() {
	if len(w.removed) == 0 {
		return
	}
	removed, remaining := slices.Sorted(maps.Keys(w.removed)), w.Names()
	for _, directory := range w.sortMembers() {
		if directory.isDir() && containsPathUnder(directory.origin.Name, removed) && !containsPathUnder(directory.name, remaining) {
			w.remove(directory)
		}
	}
}

func containsPathUnder(directory string, sorted []string) bool {
	index, _ := slices.BinarySearch(sorted, directory)
	return index < len(sorted) && strings.HasPrefix(sorted[index], directory)
}

func (w *Wheel) listChanges(members []*Member) ([]manifest.Change, error) {
	changes := []manifest.Change{}
	for _, e := range w.removed {
		sum, err := e.sha256()
		if err != nil {
			return nil, err
		}
		changes = append(changes, manifest.Change{Original: e.Name, OriginalSHA256: &sum})
	}
	for _, member := range members {
		if change, changed, err := member.describeChange(); err != nil {
			return nil, err
		} else if changed {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b manifest.Change) int {
		return cmp.Or(strings.Compare(cmp.Or(a.Output, a.Original), cmp.Or(b.Output, b.Original)), strings.Compare(a.Original, b.Original))
	})
	return changes, nil
}

func (m *Member) describeChange() (change manifest.Change, changed bool, err error) {
	if wasExecutable := m.origin != nil && m.origin.Executable && !m.isDir(); m.executable != wasExecutable {
		change.Executable = &m.executable
	}
	moved := m.name != m.UpstreamName() || change.Executable != nil
	if !moved && !m.Edited() {
		return change, false, nil
	}
	sum, err := m.SHA256()
	change.Output, change.SHA256 = m.name, &sum
	if err != nil || m.origin == nil {
		return change, true, err
	}
	original, err := m.origin.sha256()
	change.Original, change.OriginalSHA256 = m.origin.Name, &original
	return change, moved || original != sum, err
}
