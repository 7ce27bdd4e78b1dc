package wheel

import (
	"io"
	"sync"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/archive/zipfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// editedContent is the content of an added or modified member.
type editedContent struct {
	length    int64
	getSHA256 func() (digest.SHA256, error)
	crc       uint32
	stream    func(io.Writer) error
	openView  func() (io.ReaderAt, error)
	// deflated is nil if the content must be stored uncompressed.
	deflated func() (*rope.Rope, error)
}

func (c *editedContent) size() int64                    { return c.length }
func (c *editedContent) checksum() uint32               { return c.crc }
func (c *editedContent) sha256() (digest.SHA256, error) { return c.getSHA256() }
func (c *editedContent) copyTo(w io.Writer) error       { return c.stream(w) }
func (c *editedContent) open() (io.ReaderAt, error)     { return c.openView() }

func (c *editedContent) head(n int) ([]byte, error) {
	contents, err := c.openView()
	if err != nil {
		return nil, err
	}
	return readHead(contents, n)
}

func (c *editedContent) compressed() (uint16, *io.SectionReader, error) {
	if c.deflated != nil {
		raw, err := c.deflated()
		if err != nil {
			return 0, nil, err
		}
		if raw.Size() < c.length {
			return zipfile.Deflated, newRopeReader(raw), nil
		}
	}
	contents, err := c.openView()
	return zipfile.Stored, io.NewSectionReader(contents, 0, c.length), err
}

// spoolContent reads r once, so that the hashed bytes are the bytes that Write writes.
func (w *Wheel) spoolContent(name string, r io.Reader) (*editedContent, error) {
	builder, sums := w.spool.NewBuilder(), newChecksums(w.hashes)
	size, err := io.Copy(contextWriter{w.ctx, io.MultiWriter(builder, sums)}, io.LimitReader(r, limits.Member+1))
	if err != nil {
		return nil, err
	}
	if err := limits.Check("member "+name, size, limits.Member); err != nil {
		return nil, err
	}
	contents, err := builder.Finish()
	if err != nil {
		return nil, err
	}
	return w.newContent(contents, sums), nil
}

func (w *Wheel) newContent(contents *rope.Rope, sums *checksums) *editedContent {
	return &editedContent{
		length: contents.Size(), crc: sums.crc32,
		getSHA256: func() (digest.SHA256, error) { return sums.sumSHA256(), nil },
		stream:    func(out io.Writer) error { return copySection(contextWriter{w.ctx, out}, newRopeReader(contents)) },
		openView:  func() (io.ReaderAt, error) { return contents, nil },
		deflated:  w.newLazyCompressor(contents),
	}
}

func (w *Wheel) newLazyCompressor(contents *rope.Rope) func() (*rope.Rope, error) {
	return sync.OnceValues(func() (*rope.Rope, error) {
		builder := w.spool.NewBuilder()
		if err := deflate.Compress(contextWriter{w.ctx, builder}, newRopeReader(contents)); err != nil {
			return nil, err
		}
		return builder.Finish()
	})
}

func newRopeReader(r *rope.Rope) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }
