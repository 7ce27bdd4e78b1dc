package digest

import (
	"encoding/hex"
	"fmt"
	"hash"
)

// GitBlob returns the hex object ID of a blob that contains data, in a git repository whose hash function is h.
func GitBlob(h hash.Hash, data []byte) string {
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}
