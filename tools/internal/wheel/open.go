package wheel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/archive/zipfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Options control how a wheel is validated and written.
type Options struct {
	// Pin is the expected SHA-256 of the file. Validate and Write fail on a mismatch.
	Pin *digest.SHA256
	// Scan is an earlier scan of the same file, which replaces inflating every member.
	// Validate and Write fail if the file's SHA-256 differs from the scan's.
	Scan *ScanResult
	// Cache holds earlier scans. One replaces inflating every member if it has the file's SHA-256,
	// and Write adds one otherwise. It affects only speed.
	Cache *usercache.Store
	// Identify starts hashing the file in the background, for callers of Upstream. It affects only speed.
	Identify bool
	// WillWrite defers that hash, so that it can be paired with the output's. It affects only speed.
	WillWrite bool
	// RepairRecord accepts an incorrect RECORD. Write lists the repairs.
	RepairRecord bool
	// TrustRecord uses RECORD's hashes for members that are not read.
	TrustRecord bool
	// Lenient collects RECORD and identity errors in Problems, for read-only use.
	Lenient bool
	// AnyVersion accepts a file name and METADATA whose versions differ, for a caller that sets the version.
	AnyVersion bool
	// Stored makes Write leave every member uncompressed.
	Stored bool
	// Progress receives the number of uncompressed bytes validated so far, from any goroutine.
	Progress func(done, total int64)
}

// Open reads a wheel's structure, RECORD and identity. Members are validated as they are read, and
// the remaining ones by Validate or Write. Once ctx is done, operations fail with its cause.
func Open(ctx context.Context, path string, options Options) (*Wheel, error) {
	w, err := openUnread(ctx, path, options)
	if err != nil {
		return nil, err
	}
	w.openScanCache()
	if err = w.readStructure(); err == nil {
		err = w.prevalidateMembers()
	}
	if err != nil || ctx.Err() != nil { // Options.Lenient suppresses some read errors
		defer w.Close()
		return nil, w.upstream.wrapError(errors.Join(err, context.Cause(ctx)))
	}
	return w, nil
}

// With opens a wheel, calls use and closes the wheel. An error gets one path as its prefix: that of the
// wheel whose member could not be read, and otherwise this one's. If the file was modified or has the
// wrong hash, that error takes precedence. Open, Validate and Write wrap their errors in the same way.
func With(ctx context.Context, path string, options Options, use func(*Wheel) error) error {
	w, err := Open(ctx, path, options)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.upstream.wrapError(use(w))
}

func openUnread(ctx context.Context, path string, options Options) (*Wheel, error) {
	upstream, err := openArchive(ctx, path, options)
	if err != nil {
		return nil, err
	}
	w := &Wheel{options: options, upstream: upstream, hashes: upstream.hashes, removed: map[string]*entry{}}
	w.ctx, w.cancel = context.WithCancelCause(upstream.ctx)
	w.diagnostics.repairs = map[manifest.Repair]bool{}
	w.source = contextReader{w.ctx, upstream}
	return w, nil
}

func (w *Wheel) readStructure() error {
	entries, err := zipfile.Read(w.source, w.upstream.size())
	if errors.Is(err, zipfile.ErrNotZIP) {
		return notWheelError{w.describeNonZIP()}
	} else if err != nil {
		return fmt.Errorf("the archive %w", err)
	}
	if w.name, err = wheelname.Parse(filepath.Base(w.Path())); err != nil {
		return err
	}

	w.members = make(map[string]*Member, len(entries))
	w.ordered, w.upstream.entries = make([]*Member, 0, len(entries)), make([]*entry, 0, len(entries))
	var duplicates []*Member
	for i := range entries {
		e := &entry{Entry: &entries[i], wheel: w}
		if err := memberpath.Check(e.Name); err != nil {
			return err
		}
		if w.members[e.Name] != nil && !e.IsDir() {
			duplicates = append(duplicates, newMember(e))
			continue
		}
		w.link(newMember(e))
		w.upstream.entries = append(w.upstream.entries, e)
		w.upstream.totalBytes.Add(e.Size)
	}
	names := memberNames(w.sortMembers())
	if clashes := memberpath.FindConflicts(names, false); len(clashes) > 0 {
		return clashes[0]
	}
	if w.distInfo, err = findDistInfo(names); err != nil {
		return err
	}
	if err := w.checkUnreferencedBytes(); err != nil {
		return err
	}
	if err := w.readRecord(); err != nil {
		return err
	}
	if err := w.applyScanResult(); err != nil {
		return err
	}
	if err := w.checkDuplicates(duplicates); err != nil {
		return err
	}
	w.sortMembers() // now, so that concurrent reads are safe
	return w.reportError(w.CheckIdentity())
}

// checkDuplicates refuses a repeated member that differs from the first. A repair drops an identical one.
func (w *Wheel) checkDuplicates(duplicates []*Member) error {
	for _, duplicate := range duplicates {
		first := cmp.Or(w.members[duplicate.name], w.Record())
		if same, err := first.SameContents(duplicate); err != nil {
			return err
		} else if !same || first.executable != duplicate.executable {
			return fmt.Errorf("%w, with different contents or modes", memberpath.Conflict{File: first.name, Other: first.name})
		}
		if err := w.reportRecordError(duplicate.name, "it occurs twice, with the same contents"); err != nil {
			return err
		}
	}
	return nil
}

// checkUnreferencedBytes detects gaps left by tools that edit an archive in place. A repair drops them, as pip does.
func (w *Wheel) checkUnreferencedBytes() error {
	for _, e := range w.upstream.entries {
		if e.TrailingBytes == 0 {
			continue
		}
		if err := w.reportRecordError(e.Name, fmt.Sprintf("%d bytes after it belong to no member", e.TrailingBytes)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Wheel) describeNonZIP() string {
	head, _ := readHead(w.source, 512) // a failed read gives a generic description
	text := bytes.ToLower(bytes.TrimLeft(head, "\xef\xbb\xbf \t\r\n"))
	switch {
	case len(head) == 0:
		return "it is empty"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return "it is a ZIP archive that is truncated or has trailing bytes; download it again"
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "it is gzip data, probably an sdist (.tar.gz); use the project's wheel, or rewheel sdist"
	case bytes.HasPrefix(text, []byte("version https://git-lfs")):
		return "it is a Git LFS pointer; run git lfs pull"
	case bytes.HasPrefix(text, []byte("<")):
		return "it is an HTML or XML page, probably a server's error or login page; check the URL and credentials"
	}
	return "it is not a ZIP archive"
}
