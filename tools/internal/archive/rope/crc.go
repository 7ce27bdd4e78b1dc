package rope

import (
	"hash/crc32"
	"io"
	"slices"
)

// IsInPlace reports whether o is a single overlay that only overwrites and appends.
func (o *Overlay) IsInPlace() bool {
	return o.previous == nil && !slices.ContainsFunc(o.Spans, func(s Span) bool { return s.DeletedCount+s.ZeroCount > 0 })
}

// CRC32 returns the checksum of the edited bytes, given the checksum crc of base. It reads only the bytes under the spans,
// since a CRC is linear: the effect of a change is independent of the surrounding bytes. It requires IsInPlace.
func (o *Overlay) CRC32(base io.ReaderAt, size int64, crc uint32) (uint32, error) {
	for _, span := range o.Spans {
		old, length := crc32.NewIEEE(), int64(len(span.Data))
		if _, err := io.CopyN(old, io.NewSectionReader(base, span.Offset, length), length); err != nil {
			return 0, err
		}
		crc ^= appendZeros(old.Sum32()^crc32.ChecksumIEEE(span.Data), size-span.Offset-length)
	}
	// The register holds the checksum's complement.
	return crc32.Update(^appendZeros(^crc, o.Padding), crc32.IEEETable, o.Tail), nil
}

// appendZeros returns the CRC register after count zero bytes: register times x^(8*count), modulo the polynomial.
func appendZeros(register uint32, count int64) uint32 {
	const x8 = 1 << (31 - 8) // bits are reflected
	for power := uint32(x8); count > 0; power, count = multiplyPolynomials(power, power), count>>1 {
		if count&1 != 0 {
			register = multiplyPolynomials(register, power)
		}
	}
	return register
}

func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
