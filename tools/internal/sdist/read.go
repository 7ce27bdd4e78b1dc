package sdist

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance/manifest"
)

const bufferSize = 256 << 10

// Open reads a whole sdist, and hashes the same bytes that it extracts. expectedSHA256 may be nil.
func Open(ctx context.Context, path string, expectedSHA256 *digest.SHA256) (*Archive, error) {
	file, err := userfile.OpenArchive(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	input := io.TeeReader(userfile.NewContextReader(ctx, file), hash)
	a, err := readArchive(input)
	if err != nil && expectedSHA256 == nil {
		return nil, err
	}
	// A hash mismatch takes precedence, since it explains any other error.
	upstream := manifest.Archive{Filename: filepath.Base(path)}
	if _, readErr := io.Copy(io.Discard, input); readErr != nil {
		err = readErr
	} else if upstream.SHA256 = digest.Sum(hash); expectedSHA256 != nil && upstream.SHA256 != *expectedSHA256 {
		err = &digest.MismatchError{Expected: *expectedSHA256, Actual: upstream.SHA256, Hint: "fetch the file again, or review it and update `sha256`"}
	}
	if err == nil {
		upstream.Size, err = file.Seek(0, io.SeekCurrent)
	}
	if err == nil {
		a.upstream, a.upstreamMembers = upstream, maps.Clone(a.members)
		_, _, err = a.ReadMetadata()
	}
	if err != nil && a != nil {
		a.Close()
	}
	return a, err
}

func readArchive(file io.Reader) (*Archive, error) {
	buffered := bufio.NewReaderSize(file, bufferSize)
	if head, _ := buffered.Peek(24); bytes.HasPrefix(head, []byte("PK")) {
		return nil, errors.New("found a ZIP file, expected a .tar.gz sdist; for a wheel, use rewheel apply")
	} else if !bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		return nil, fmt.Errorf("not a .tar.gz file: it starts with %q", head)
	}
	decompressed, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, newCorruptArchiveError(err)
	}
	a := &Archive{members: map[string]*member{}, directories: map[string]bool{}}
	r := archiveReader{Archive: a, builder: a.spool.NewBuilder(), contents: new(rope.Rope), buffer: make([]byte, bufferSize)}
	if err := r.readAll(decompressed); err != nil {
		a.spool.Close()
		return nil, err
	}
	return a, nil
}

func newCorruptArchiveError(err error) error {
	return fmt.Errorf("the archive is corrupt or truncated (%w); fetch it again", err)
}

// archiveReader spools the contents of all files into one rope.
type archiveReader struct {
	*Archive
	builder  *rope.Builder
	contents *rope.Rope // set at the end of readAll
	buffer   []byte
	root     string
	// duplicates maps each member that a later entry replaced to its name.
	duplicates                                         map[*member]string
	entryCount, spooledBytes, expandedBytes, nameBytes int64
}

func (r *archiveReader) readAll(decompressed io.Reader) error {
	r.duplicates = map[*member]string{}
	entries := tar.NewReader(decompressed)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return newCorruptArchiveError(err)
		}
		if err := r.countEntry(header); err != nil {
			return err
		}
		if err := r.addEntry(header, entries); err != nil {
			return err
		}
	}
	if err := checkPadding(decompressed); err != nil {
		return err
	}
	contents, err := r.builder.Finish()
	if err != nil {
		return err
	}
	*r.contents = *contents
	for directory := range memberpath.ParentDirectories(r.Names()) {
		if _, listed := r.directories[directory]; listed {
			r.directories[directory] = true
		}
	}
	return r.checkDuplicates()
}

func (r *archiveReader) countEntry(header *tar.Header) error {
	r.nameBytes += int64(len(header.Name) + len(header.Linkname))
	if r.entryCount++; r.entryCount > limits.Members {
		return fmt.Errorf("the member count exceeds the limit of %d", limits.Members)
	}
	return limits.Check("the list of member names", r.nameBytes, limits.CentralDirectory)
}

func (r *archiveReader) addExpandedSize(name string, size int64) error {
	r.expandedBytes += size
	if err := limits.Check("member "+name, size, limits.Member); err != nil {
		return err
	}
	return limits.Check("the expanded archive", r.expandedBytes, limits.Expanded)
}

// stripRoot returns name without the root directory, which the first entry determines.
func (r *archiveReader) stripRoot(name string) (string, error) {
	name = strings.TrimPrefix(name, "./")
	if err := memberpath.Check(name); err != nil {
		return "", err
	}
	root, rest, _ := strings.Cut(name, "/")
	if r.root = cmp.Or(r.root, root); root != r.root {
		return "", fmt.Errorf("found the top-level entries %q and %q, expected exactly one directory", r.root, root)
	}
	// Clone, so that the name does not retain a large pax header.
	return strings.Clone(strings.TrimSuffix(rest, "/")), nil
}

func (r *archiveReader) addEntry(header *tar.Header, contents io.Reader) error {
	isDirectory := header.Typeflag == tar.TypeDir
	if header.Typeflag == tar.TypeXGlobalHeader || isDirectory && (header.Name == "." || header.Name == "./") {
		return nil
	}
	name, err := r.stripRoot(header.Name)
	switch {
	case err != nil:
		return err
	case isDirectory:
		r.directories[name] = false
		return nil
	case name == "":
		return fmt.Errorf("found the top-level file %q, expected exactly one directory", r.root)
	}
	m, err := r.readMember(name, header, contents)
	if earlier := r.members[name]; earlier != nil {
		r.duplicates[earlier] = name
	}
	r.members[name] = m
	return err
}

func (r *archiveReader) readMember(name string, header *tar.Header, contents io.Reader) (*member, error) {
	switch {
	case header.Typeflag == tar.TypeSymlink && header.Linkname != "":
		return &member{linkTarget: strings.Clone(header.Linkname)}, nil
	case header.Typeflag == tar.TypeLink:
		target, err := r.stripRoot(header.Linkname)
		if original := r.members[target]; err == nil && original != nil && original.linkTarget == "" {
			return new(*original), r.addExpandedSize(name, original.contents.Size())
		}
		return nil, fmt.Errorf("member %s is a hard link to %q, which is not a preceding regular file in the archive", name, header.Linkname)
	case header.Typeflag != tar.TypeReg || isSparse(header):
		return nil, fmt.Errorf("member %s is a device, FIFO, sparse file or other unsupported type (%q); an sdist may contain only regular files, directories and links", name, header.Typeflag)
	}
	if err := r.addExpandedSize(name, header.Size); err != nil {
		return nil, err
	}
	m := &member{contents: io.NewSectionReader(r.contents, r.spooledBytes, header.Size), executable: header.Mode&0o111 != 0}
	r.spooledBytes += header.Size
	for {
		n, readErr := contents.Read(r.buffer)
		if _, err := r.builder.Write(r.buffer[:n]); err != nil || errors.Is(readErr, io.EOF) {
			return m, err
		} else if readErr != nil {
			return nil, newCorruptArchiveError(fmt.Errorf("member %s: %w", name, readErr))
		}
	}
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return false
}

// checkPadding reads through the gzip checksum. Nonzero bytes could be members that only some tools extract.
func checkPadding(rest io.Reader) error {
	padding, err := io.ReadAll(io.LimitReader(rest, limits.Metadata+1))
	if err != nil {
		return newCorruptArchiveError(err)
	}
	if len(padding) > limits.Metadata || len(bytes.Trim(padding, "\x00")) > 0 {
		return errors.New("trailing data after the end of the tar archive; repack it as a single archive")
	}
	return nil
}

// checkDuplicates allows duplicate members only if they are identical.
func (r *archiveReader) checkDuplicates() error {
	var differing string
	for earlier, name := range r.duplicates {
		last := r.members[name]
		first, firstErr := earlier.computeSHA256()
		second, secondErr := last.computeSHA256()
		if err := errors.Join(firstErr, secondErr); err != nil {
			return err
		}
		if earlier.linkTarget != last.linkTarget || earlier.executable != last.executable || *first != *second {
			differing = max(differing, name)
		}
	}
	if differing != "" {
		return fmt.Errorf("duplicate member %q with different contents or attributes", differing)
	}
	return nil
}
