package zipfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"
)

// Each hash is of what CPython 3.12's zipfile writes around stored members of zeros, named 0, 1
// and so on, with their CRCs set to 0: the whole archive without the members' contents.
func TestWriterZip64ThresholdsMatchCPython(t *testing.T) {
	const header = localLength + 1
	for _, test := range []struct {
		name     string
		sizes    []int64
		expected string
	}{
		{"no ZIP64", []int64{2_045_222_520}, "e1efd59c4142e850"},
		{"ZIP64 local header", []int64{2_045_222_521}, "571092774a52924d"},
		{"largest 32-bit size", []int64{1<<31 - 1}, "77543856333a099d"},
		{"ZIP64 sizes, then a ZIP64 offset", []int64{1 << 31, 0}, "90fa76d4e7b2ff83"},
		{"largest 32-bit offset", []int64{1 << 30, 1<<30 - 1 - 2*header, 0}, "e1556d93fbe1d3bd"},
		{"smallest ZIP64 offset", []int64{1 << 30, 1<<30 - 2*header, 0}, "ce96bba7658c403a"},
		{"over 4 GiB", []int64{1<<32 + 1, 1}, "5711ec4ab94324e4"},
		{"65,535 members", make([]int64, 65_535), "3484266b7147d92c"},
		{"65,536 members", make([]int64, 65_536), "e9e8aa5a046ffc02"},
	} {
		headers := sha256.New()
		w := NewWriter(headers)
		for i, size := range test.sizes {
			skipBody := func(io.Writer) (int64, error) { return size, nil }
			if err := w.Add(Header{Name: fmt.Sprint(i), Size: size, CompressedSize: size}, skipBody); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", headers.Sum(nil)[:8]); got != test.expected {
			t.Errorf("%s: got %s, expected %s", test.name, got, test.expected)
		}
	}
}

func TestWriterRejectsBodySizeMismatch(t *testing.T) {
	err := NewWriter(io.Discard).Add(Header{Name: "a", Size: 2, CompressedSize: 2}, bytes.NewReader([]byte("x")).WriteTo)
	if err == nil || !strings.Contains(err.Error(), "wrote 1 bytes, expected 2") {
		t.Errorf("got %v", err)
	}
}
