package zipfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/testutil/ziptest"
)

type archiveChange func(a *ziptest.Archive, m *ziptest.Member)

// buildArchive returns an archive of three members, after calling change with the archive and its second member.
func buildArchive(change archiveChange) []byte {
	a := &ziptest.Archive{Members: []*ziptest.Member{ziptest.NewStoredMember("a/", ""), ziptest.NewStoredMember("a/b", "second"), ziptest.NewStoredMember("é", "third")}}
	change(a, a.Members[1])
	return a.Bytes()
}

func inBothHeaders(change func(*ziptest.Header)) archiveChange {
	return func(_ *ziptest.Archive, m *ziptest.Member) { m.UpdateHeaders(change) }
}

func readArchive(archive []byte) ([]Entry, error) {
	return Read(bytes.NewReader(archive), int64(len(archive)))
}

var validCases = map[string]archiveChange{
	"plain":                              func(*ziptest.Archive, *ziptest.Member) {},
	"descriptor":                         func(_ *ziptest.Archive, m *ziptest.Member) { m.UseDescriptor(true, false) },
	"descriptor without signature":       func(_ *ziptest.Archive, m *ziptest.Member) { m.UseDescriptor(false, false) },
	"ZIP64 descriptor":                   func(_ *ziptest.Archive, m *ziptest.Member) { m.UseDescriptor(true, true) },
	"ZIP64 descriptor without signature": func(_ *ziptest.Archive, m *ziptest.Member) { m.UseDescriptor(false, true) },
	"descriptor of empty member":         func(a *ziptest.Archive, _ *ziptest.Member) { a.Members[0].UseDescriptor(true, false) },
	"ZIP64 end":                          func(a *ziptest.Archive, _ *ziptest.Member) { a.Zip64 = true },
	"comments":                           func(a *ziptest.Archive, m *ziptest.Member) { a.Comment, m.Comment = "one", "two" },
	"NUL padding":                        func(a *ziptest.Archive, _ *ziptest.Member) { a.Suffix = "\x00\x00\x00" },
	"alignment padding":                  func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.Extra = make([]byte, 7) },
	"ZIP64 after another extra":          inBothHeaders(func(h *ziptest.Header) { h.Zip64, h.Extra = true, ziptest.EncodeExtraField(9, "x") }),
	"Unicode path equal to the name":     inBothHeaders(func(h *ziptest.Header) { h.Extra = ziptest.EncodeUnicodePath(h.Name, h.Name) }),
	"Unicode path with a stale CRC":      inBothHeaders(func(h *ziptest.Header) { h.Extra = ziptest.EncodeUnicodePath("before", "other") }),
}

var invalidCases = []struct {
	expected string
	change   archiveChange
}{
	{"3 bytes before its first member", func(a *ziptest.Archive, _ *ziptest.Member) { a.Prefix = "abc" }},
	{"2 bytes before its first member", func(a *ziptest.Archive, _ *ziptest.Member) { a.Prefix, a.Members = "ab", nil }},
	{"trailing bytes after", func(a *ziptest.Archive, _ *ziptest.Member) { a.Suffix = "x" }},
	{"several disks", func(a *ziptest.Archive, _ *ziptest.Member) { a.Disk = 2 }},
	{"declared number", func(a *ziptest.Archive, _ *ziptest.Member) { a.MemberCountDelta = -1 }},
	{"declared number", func(a *ziptest.Archive, _ *ziptest.Member) { a.MemberCountDelta = 1 }},
	{"1000001 members, over the limit", func(a *ziptest.Archive, _ *ziptest.Member) { a.MemberCountDelta = limits.Members - 2 }},
	{"overlaps", func(_ *ziptest.Archive, m *ziptest.Member) { m.OffsetDelta = -32 }},
	{"overlaps", func(_ *ziptest.Archive, m *ziptest.Member) { m.Data = m.Data[1:] }},
	{"overlaps", func(_ *ziptest.Archive, m *ziptest.Member) { m.OffsetDelta = 1 << 20 }},
	{"local header is missing", func(_ *ziptest.Archive, m *ziptest.Member) { m.OffsetDelta = 1 }},
	{`the local name is "a/c"`, func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.Name = "a/c" }},
	{"compression or encryption", func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.Method = Deflated }},
	{"compression or encryption", func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.Flags |= ziptest.Encrypted }},
	{"size or CRC", func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.CRC32 = 0 }},
	{"data descriptor", func(_ *ziptest.Archive, m *ziptest.Member) { m.UseDescriptor(true, false); m.TrailingBytes[4]++ }},
	{"data descriptor", inBothHeaders(func(h *ziptest.Header) { h.Flags |= ziptest.HasDescriptor })},
	{"marked as a directory", func(_ *ziptest.Archive, m *ziptest.Member) { m.Mode = 0o040755 }},
	{"directory with a nonzero size", inBothHeaders(func(h *ziptest.Header) { h.Name = "c/" })},
	{"stored in 6 bytes but declares 7", inBothHeaders(func(h *ziptest.Header) { h.Size++ })},
	{"overruns", inBothHeaders(func(h *ziptest.Header) { h.Extra = ziptest.EncodeExtraField(9, "long")[:6] })},
	{"ZIP64 field occurs twice", inBothHeaders(func(h *ziptest.Header) { h.Zip64, h.Extra = true, ziptest.EncodeExtraField(1, [3]uint64{}) })},
	{"too short", inBothHeaders(func(h *ziptest.Header) { h.Size, h.Extra = zip64Marker32, ziptest.EncodeExtraField(1) })},
	{"out of range", inBothHeaders(func(h *ziptest.Header) { h.Zip64, h.CompressedSize = true, 1<<63 })},
	{"second name", func(_ *ziptest.Archive, m *ziptest.Member) { m.Local.Extra = ziptest.EncodeUnicodePath("a/b", "other") }},
}

func TestReadAcceptsEveryForm(t *testing.T) {
	for name, change := range validCases {
		archive := buildArchive(change)
		entries, err := readArchive(archive)
		if err != nil || len(entries) != 3 || slices.ContainsFunc(entries, func(e Entry) bool { return e.TrailingBytes != 0 }) {
			t.Errorf("%s: got %+v, %v", name, entries, err)
			continue
		}
		compareWithStandardLibrary(t, archive, entries)
	}
}

func TestReadRejectsInvalidArchives(t *testing.T) {
	for _, test := range invalidCases {
		if _, err := readArchive(buildArchive(test.change)); err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("got %v, expected %q", err, test.expected)
		}
	}
}

func TestReadCountsTrailingBytes(t *testing.T) {
	for name, change := range validCases {
		entries, err := readArchive(buildArchive(func(a *ziptest.Archive, m *ziptest.Member) {
			change(a, m)
			m.TrailingBytes = append(m.TrailingBytes, "extra"...)
		}))
		if err != nil || entries[1].TrailingBytes != 5 {
			t.Errorf("%s: got %+v, %v", name, entries, err)
		}
	}
}

func TestReadRejectsEveryTruncation(t *testing.T) {
	archive := buildArchive(validCases["ZIP64 end"])
	for length := range len(archive) {
		if _, err := readArchive(archive[:length]); err == nil {
			t.Errorf("the first %d bytes were accepted", length)
		}
	}
}

var errDisk = errors.New("the disk failed")

type failingReader struct {
	io.ReaderAt
	readsLeft int
}

func (r *failingReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.readsLeft--; r.readsLeft < 0 {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// Validation results are cached, so a transient I/O error must not be reported as a corrupt archive.
func TestReadWrapsIOErrors(t *testing.T) {
	archive := buildArchive(validCases["ZIP64 end"])
	for reads := 0; ; reads++ {
		_, err := Read(&failingReader{bytes.NewReader(archive), reads}, int64(len(archive)))
		if err == nil && reads > 0 {
			return
		} else if !errors.Is(err, errDisk) {
			t.Fatalf("after %d reads: %v", reads, err)
		}
	}
}

// FuzzRead checks that archive/zip finds the same members in every accepted archive, and that they round-trip through
// Writer.
func FuzzRead(f *testing.F) {
	for _, change := range validCases {
		f.Add(buildArchive(change))
	}
	for _, test := range invalidCases {
		f.Add(buildArchive(test.change))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		entries, err := readArchive(archive)
		if err != nil {
			return
		}
		compareWithStandardLibrary(t, archive, entries)

		var rewritten bytes.Buffer
		w := NewWriter(&rewritten)
		for _, e := range entries {
			if err := w.Add(e.Header, bytes.NewReader(rawBytes(archive, e)).WriteTo); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		reread, err := readArchive(rewritten.Bytes())
		if err != nil || !slices.EqualFunc(entries, reread, func(a, b Entry) bool {
			a.Executable = a.Executable || a.IsDir()
			return a.Header == b.Header && b.TrailingBytes == 0 && bytes.Equal(rawBytes(archive, a), rawBytes(rewritten.Bytes(), b))
		}) {
			t.Fatalf("wrote %+v, read back %+v, %v", entries, reread, err)
		}
	})
}

func rawBytes(archive []byte, e Entry) []byte { return archive[e.DataOffset:][:e.CompressedSize] }

func compareWithStandardLibrary(t *testing.T, archive []byte, entries []Entry) {
	t.Helper()
	// Some writers store a disk count of 0 in the ZIP64 locator. CPython treats it as 1; archive/zip rejects it.
	if position := bytes.LastIndex(archive, []byte("\x00\x00\x00\x00"+endSignature)); position >= 16 && bytes.HasPrefix(archive[position-16:], []byte(locatorSignature)) {
		archive = bytes.Clone(archive)
		archive[position] = 1
	}
	reference, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil || len(reference.File) != len(entries) {
		t.Fatalf("got %d members; archive/zip returns %+v, %v", len(entries), reference, err)
	}
	for i, file := range reference.File {
		offset, err := file.DataOffset()
		expected := Header{decodeName([]byte(file.Name), file.Flags), int64(file.CompressedSize64), int64(file.UncompressedSize64), file.CRC32, file.Method, file.ExternalAttrs>>16&0o111 != 0}
		if e := entries[i]; err != nil || e.Header != expected || e.DataOffset != offset {
			t.Fatalf("got %+v; archive/zip returns %+v at %d, %v", e, expected, offset, err)
		}
	}
}
