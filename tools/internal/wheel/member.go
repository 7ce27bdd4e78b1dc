package wheel

import (
	"bytes"
	"io"
	"strings"

	"rules_rewheel/tools/internal/archive/zipfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// Member is a file in the wheel. Reading all of an upstream member validates it against its CRC and RECORD.
type Member struct {
	name       string
	executable bool
	origin     *entry // nil if the member was added
	content    content
	replaced   bool
	isRemoved  bool
}

// Compressed returns its ZIP compression method and raw bytes. Reading them does not validate the member.
func (m *Member) Compressed() (method uint16, raw *io.SectionReader, err error) {
	return m.content.compressed()
}

// Replaced reports whether its contents come from Put, with or without an overlay.
func (m *Member) Replaced() bool { return m.replaced }

// content is implemented by entry and editedContent.
type content interface {
	size() int64
	checksum() uint32
	sha256() (digest.SHA256, error)
	head(n int) ([]byte, error)
	copyTo(io.Writer) error
	open() (io.ReaderAt, error)
	// compressed returns the raw bytes for a ZIP archive.
	compressed() (method uint16, raw *io.SectionReader, err error)
}

func newMember(e *entry) *Member {
	return &Member{name: e.Name, executable: e.Executable && !e.IsDir(), origin: e, content: e}
}

// Name returns the member's current name.
func (m *Member) Name() string { return m.name }

// UpstreamName returns its name in the upstream archive, or "" if it was added.
func (m *Member) UpstreamName() string {
	if m.origin == nil {
		return ""
	}
	return m.origin.Name
}

// Executable reports whether it has an execute bit.
func (m *Member) Executable() bool { return m.executable }

// Edited reports whether its contents come from Put or an overlay.
func (m *Member) Edited() bool { return m.content != content(m.origin) }

// Size returns the size of its contents.
func (m *Member) Size() int64 { return m.content.size() }

// CRC32 returns the checksum of its contents; for an upstream member, the one in the ZIP headers.
func (m *Member) CRC32() uint32 { return m.content.checksum() }

// CompressedSize returns its size in the upstream archive.
func (m *Member) CompressedSize() int64 {
	if m.origin == nil {
		return 0
	}
	return m.origin.CompressedSize
}

// SHA256 returns the hash of its contents.
func (m *Member) SHA256() (digest.SHA256, error) {
	sum, err := m.content.sha256()
	return sum, m.tagError(err)
}

// Head returns its first n bytes, or fewer if it is shorter. Validation caches the first HeadSize bytes.
func (m *Member) Head(n int) ([]byte, error) {
	head, err := m.content.head(int(min(int64(n), m.Size())))
	return head, m.tagError(err)
}

// WriteTo streams its contents. A validation error is returned only after they have been written.
func (m *Member) WriteTo(w io.Writer) (int64, error) {
	if err := m.content.copyTo(w); err != nil {
		return 0, m.tagError(err)
	}
	return m.Size(), nil
}

// Open returns a random-access reader. It costs up to one pass over an upstream member, and may not validate it.
func (m *Member) Open() (io.ReaderAt, error) {
	contents, err := m.content.open()
	return contents, m.tagError(err)
}

// Bytes returns its contents, up to limits.InMemory.
func (m *Member) Bytes() ([]byte, error) { return m.readWithLimit(limits.InMemory) }

func (m *Member) readWithLimit(limit int64) ([]byte, error) {
	if err := limits.Check("member "+m.name, m.Size(), limit); err != nil {
		return nil, m.tagError(err)
	}
	contents := bytes.NewBuffer(make([]byte, 0, m.Size()))
	_, err := m.WriteTo(contents)
	return contents.Bytes(), err
}

// tagError lets With name the correct wheel when a caller reads from several.
func (m *Member) tagError(err error) error {
	if m.origin == nil {
		return err
	}
	return m.origin.wheel.upstream.tagError(err)
}

func (m *Member) isDir() bool { return strings.HasSuffix(m.name, "/") }

// pack returns the member's ZIP header and the function that writes its raw bytes.
func (m *Member) pack(stored bool) (zipfile.Header, func(io.Writer) (int64, error), error) {
	header := zipfile.Header{Name: m.name, Size: m.Size(), CompressedSize: m.Size(), CRC32: m.CRC32(), Executable: m.executable}
	if stored || header.Size == 0 {
		return header, m.WriteTo, nil
	}
	method, raw, err := m.content.compressed()
	if err != nil {
		return header, nil, err
	}
	header.Method, header.CompressedSize = method, raw.Size()
	return header, func(w io.Writer) (int64, error) { return io.Copy(w, raw) }, nil
}
