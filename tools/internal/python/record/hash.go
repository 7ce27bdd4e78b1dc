package record

import (
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
)

// algorithms lists the hash algorithms allowed in RECORD, by hashlib name.
var algorithms = map[string]struct {
	size    int
	newHash func() hash.Hash
}{
	"sha256":     {32, sha256.New},
	"sha384":     {48, sha512.New384},
	"sha512":     {64, sha512.New},
	"sha512_256": {32, sha512.New512_256},
	"sha3_256":   {32, func() hash.Hash { return sha3.New256() }},
	"sha3_384":   {48, func() hash.Hash { return sha3.New384() }},
	"sha3_512":   {64, func() hash.Hash { return sha3.New512() }},
}

// NewHash returns a hash for algorithm, or false unless that is SHA-256 or stronger.
func NewHash(algorithm string) (hash.Hash, bool) {
	spec, ok := algorithms[algorithm]
	if !ok {
		return nil, false
	}
	return spec.newHash(), true
}

// parseHash parses ALGORITHM=DIGEST, with the digest in hex or in either base64 alphabet, padded or not.
func parseHash(field string) (algorithm string, digest []byte) {
	algorithm, encoded, _ := strings.Cut(field, "=")
	algorithm = strings.ToLower(algorithm)
	spec, ok := algorithms[algorithm]
	if !ok {
		return algorithm, nil
	}
	var err error
	if encoded = strings.TrimRight(encoded, "="); len(encoded) == hex.EncodedLen(spec.size) {
		digest, err = hex.DecodeString(encoded)
	} else if digest, err = base64.RawURLEncoding.DecodeString(encoded); err != nil {
		digest, err = base64.RawStdEncoding.DecodeString(encoded)
	}
	if err != nil || len(digest) != spec.size {
		return algorithm, nil
	}
	return algorithm, digest
}
