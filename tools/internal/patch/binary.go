package patch

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git names contents by SHA-1
	"crypto/sha256"
	"fmt"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/klauspost/compress/zlib"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// SniffSize is the prefix length that suffices to detect nearly any binary file.
const SniffSize = 1024

// IsBinary reports whether data contains a NUL byte.
func IsBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

// applyBinary verifies the blob IDs on the index line, since a binary patch has no context lines.
func applyBinary(data []byte, diff *gitdiff.File) ([]byte, []rejectedHunk) {
	reject := func(resolution Resolution, format string, arguments ...any) ([]byte, []rejectedHunk) {
		return data, []rejectedHunk{{reason: fmt.Sprintf(format, arguments...), resolution: resolution}}
	}
	switch {
	case diff.IsNew:
	case diff.OldOIDPrefix == "":
		return reject(Unresolved, "the binary patch has no index line to identify the original contents; generate it with `git diff --binary`")
	case matchesBlobID(data, diff.OldOIDPrefix):
	case matchesBlobID(data, diff.NewOIDPrefix):
		return reject(AlreadyApplied, "the binary patch is already applied")
	default:
		return reject(Unresolved, "the binary patch is for different contents: expected git blob %q, found %s", diff.OldOIDPrefix, computeBlobID(data))
	}
	if diff.IsDelete {
		return nil, nil
	}
	var result bytes.Buffer
	applier := gitdiff.NewBinaryApplier(&result, bytes.NewReader(data), gitdiff.WithMaxBinaryFragmentBytes(limits.InMemory))
	if err := applier.ApplyFragment(diff.BinaryFragment); err != nil {
		return reject(Unresolved, "the binary patch is corrupt: %v", err)
	}
	if !matchesBlobID(result.Bytes(), diff.NewOIDPrefix) {
		return reject(Unresolved, "the binary patch is corrupt: expected it to produce git blob %q, found %s", diff.NewOIDPrefix, computeBlobID(result.Bytes()))
	}
	return result.Bytes(), nil
}

// matchesBlobID reports whether data's SHA-1 or SHA-256 git blob ID starts with one of prefixes.
func matchesBlobID(data []byte, prefixes ...string) bool {
	return hasAnyPrefix(computeBlobID(data), prefixes...) || hasAnyPrefix(digest.GitBlob(sha256.New(), data), prefixes...)
}

func computeBlobID(data []byte) string { return digest.GitBlob(sha1.New(), data) } //nolint:gosec // git names contents by SHA-1

// formatBinaryLiteral encodes data as the body of a git binary patch.
func formatBinaryLiteral(data []byte) string {
	var compressed bytes.Buffer
	compressor := zlib.NewWriter(&compressed)
	_, _ = compressor.Write(data) // writing to a bytes.Buffer cannot fail
	_ = compressor.Close()
	fragment := gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(data)), RawData: compressed.Bytes()}
	return "GIT binary patch\n" + fragment.String()
}
