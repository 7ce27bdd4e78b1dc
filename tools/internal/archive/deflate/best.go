package deflate

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/flate"
)

var bestEncoders = sync.Pool{New: func() any {
	encoder, _ := flate.NewWriter(nil, flate.BestCompression) // fails only for an invalid level
	return encoder
}}

// CompressBest returns data as one stream. It is several times slower than Compress, and its output is much smaller for
// very repetitive data, since it finds the nearest match and does not end a block every 64 KiB.
func CompressBest(data []byte) ([]byte, error) {
	if err := checkEncoder(); err != nil {
		return nil, err
	}
	encoder := bestEncoders.Get().(*flate.Writer)
	defer bestEncoders.Put(encoder)
	var stream bytes.Buffer
	encoder.Reset(&stream)
	if _, err := encoder.Write(data); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return stream.Bytes(), err
}
