package download

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/userfile"
)

// hashConstructors has the fixed-length algorithms of Python's hashlib.algorithms_guaranteed, and PyPI's blake2b_256.
var hashConstructors = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha3_224":    func() hash.Hash { return sha3.New224() },
	"sha3_256":    func() hash.Hash { return sha3.New256() },
	"sha3_384":    func() hash.Hash { return sha3.New384() },
	"sha3_512":    func() hash.Hash { return sha3.New512() },
	"blake2b":     func() hash.Hash { h, _ := blake2b.New512(nil); return h }, // only a key can be invalid
	"blake2b_256": func() hash.Hash { h, _ := blake2b.New256(nil); return h },
	"blake2s":     func() hash.Hash { h, _ := blake2s.New256(nil); return h },
}

const listedMismatchHint = "the file or its listing has changed, so check both"

// Listed is what indexes and lock files state about one file. The zero value states nothing.
type Listed struct {
	hashes map[string]string // lowercase hex digests, by lowercase algorithm name
	size   int64             // 0 if unknown
	// conflict names a property that is listed with two values, such as "sha256 hashes".
	conflict string
}

// NewListed takes hex digests by algorithm name, and a size that is 0 if unknown.
func NewListed(hashes map[string]string, size int64) Listed {
	return Listed{}.Merge(Listed{hashes: hashes, size: size})
}

// ParseFragment returns the hashes in a URL's fragment, such as #sha256=HEX.
func ParseFragment(u *url.URL) (listed Listed) {
	for part := range strings.SplitSeq(strings.ToLower(u.Fragment), "&") {
		if algorithm, digits, _ := strings.Cut(part, "="); isSupported(algorithm) {
			listed = listed.Merge(NewListed(map[string]string{algorithm: digits}, 0))
		}
	}
	return listed
}

func isSupported(algorithm string) bool { return hashConstructors[algorithm] != nil }

// GetHash returns the hex digest for a lowercase algorithm name, or "".
func (l Listed) GetHash(algorithm string) string { return l.hashes[algorithm] }

// Merge returns the values of both listings. If they contradict each other, every check of the result fails.
func (l Listed) Merge(other Listed) Listed {
	merged := Listed{map[string]string{}, cmp.Or(l.size, other.size), max(l.conflict, other.conflict)}
	if other.size != 0 && other.size != merged.size {
		merged.conflict = "sizes"
	}
	maps.Copy(merged.hashes, l.hashes)
	for algorithm, digits := range other.hashes {
		algorithm, digits = strings.ToLower(algorithm), strings.ToLower(digits)
		if previous := merged.hashes[algorithm]; previous == "" && digits != "" {
			merged.hashes[algorithm] = digits
		} else if digits != "" && digits != previous {
			merged.conflict = max(merged.conflict, algorithm+" hashes")
		}
	}
	return merged
}

// ParseSHA256 returns the listed SHA-256, or nil. It fails if no file can match the listing. subject names the file.
func (l Listed) ParseSHA256(subject string) (*digest.SHA256, error) {
	switch algorithms := slices.Sorted(maps.Keys(l.hashes)); {
	case l.conflict != "":
		return nil, fmt.Errorf("%s is listed with two %s; correct the index or the lock", subject, l.conflict)
	case len(algorithms) > 0 && !slices.ContainsFunc(algorithms, isSupported):
		return nil, fmt.Errorf("%s is listed only with the unsupported hash algorithms %q; list its sha256 too", subject, algorithms)
	case l.hashes["sha256"] == "":
		return nil, nil
	}
	sum, err := digest.Parse(l.hashes["sha256"])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", subject, err)
	}
	return &sum, nil
}

// listOtherAlgorithms returns the supported algorithms besides SHA-256, sorted.
func (l Listed) listOtherAlgorithms() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.hashes)), func(name string) bool { return name == "sha256" || !isSupported(name) })
}

func (l Listed) checkSize(subject string, size int64) error {
	if l.size != 0 && size != l.size {
		return fmt.Errorf("%s: size mismatch: expected %d bytes, got %d; %s", subject, l.size, size, listedMismatchHint)
	}
	return nil
}

// CheckFile compares the file at path with the listed size and the hashes besides SHA-256, which the caller verifies.
func (l Listed) CheckFile(ctx context.Context, subject, path string) error {
	if _, err := l.ParseSHA256(subject); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := l.checkSize(subject, info.Size()); err != nil {
		return err
	}
	algorithms := l.listOtherAlgorithms()
	actual, err := ComputeHashes(ctx, path, algorithms)
	if err != nil {
		return err
	}
	for _, name := range algorithms {
		if actual[name] != l.hashes[name] {
			return fmt.Errorf("%s: %s mismatch: expected %.200q, got %q; %s", subject, name, l.hashes[name], actual[name], listedMismatchHint)
		}
	}
	return nil
}

// FetchListed returns a file that an index or a lock file names, after checking its size and every hash of a known
// algorithm. Unlike Fetch it needs no pin, and does not send the `default` login of .netrc.
func FetchListed(ctx context.Context, u *url.URL, listed Listed, progress Progress) (Result, error) {
	expected, err := listed.ParseSHA256(Redact(u))
	if err != nil {
		return Result{}, err
	}
	result, err := fetchToCache(ctx, u, expected, progress)
	if err != nil {
		return Result{}, err
	} else if expected != nil && *expected != result.SHA256 {
		return Result{}, &digest.MismatchError{Subject: result.URL, Expected: *expected, Actual: result.SHA256, Hint: listedMismatchHint}
	}
	return result, listed.CheckFile(ctx, result.URL, result.Path)
}

// ErrSizeUnavailable means that the server did not answer a size request. The SHA-256 still identifies the file.
var ErrSizeUnavailable = errors.New("its listed size was not checked")

// CheckListed checks every listed value except the SHA-256, which each later download verifies. It downloads the
// file only if a size request cannot decide.
func CheckListed(ctx context.Context, u *url.URL, listed Listed, progress Progress) error {
	expected, err := listed.ParseSHA256(Redact(u))
	if err != nil {
		return err
	}
	if expected != nil && len(listed.listOtherAlgorithms()) == 0 {
		if listed.size == 0 {
			return nil
		}
		if size, err := requestSize(ctx, u); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrSizeUnavailable, err))
		} else if size >= 0 {
			return listed.checkSize(Redact(u), size)
		}
	}
	_, err = FetchListed(ctx, u, listed, progress)
	return err
}

// requestSize returns -1 if the server states no size. It requests one byte, since a signed URL may not allow HEAD.
// It makes one short attempt, so that a lock can be pinned offline.
func requestSize(ctx context.Context, u *url.URL) (size int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	size = -1
	err = get(ctx, u, http.Header{"Accept-Encoding": {"identity"}, "Range": {"bytes=0-0"}}, func(response *http.Response) error {
		if !isHTML(response) {
			size = getTotalSize(response)
		}
		return nil
	})
	return size, err
}

// ComputeHashes returns the hex digests of the file at path, in one pass. It omits unknown algorithms.
func ComputeHashes(ctx context.Context, path string, algorithms []string) (map[string]string, error) {
	hashes, digests := map[string]hash.Hash{}, map[string]string{}
	var writers []io.Writer
	for _, name := range algorithms {
		if isSupported(name) && hashes[name] == nil {
			hashes[name] = hashConstructors[name]()
			writers = append(writers, hashes[name])
		}
	}
	if len(writers) == 0 {
		return digests, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = io.Copy(io.MultiWriter(writers...), userfile.NewContextReader(ctx, file))
	for name, h := range hashes {
		digests[name] = hex.EncodeToString(h.Sum(nil))
	}
	return digests, err
}
