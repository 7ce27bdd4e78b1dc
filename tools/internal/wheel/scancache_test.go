package wheel

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/ziptest"
)

// buildCacheableWheel has a large deflated member, and stored padding that separates coreName from the end of the file.
func buildCacheableWheel() *ziptest.Archive {
	padding := make([]byte, minCachedSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding) // never fails
	w := demo()
	w.Files["demo/padding"], w.Files[largeMember] = string(padding), strings.Repeat("magic", maxInMemorySize/4)
	archive := ziptest.Parse(w.Bytes())
	*archive.Member(largeMember) = *ziptest.Parse(buildLargeWheel("magic")).Member(largeMember)
	return archive
}

func newTestCache(t *testing.T) *usercache.Store {
	return &usercache.Store{Directory: t.TempDir(), MaxSize: 1 << 30}
}

type cachedRewrite struct {
	output  digest.SHA256
	repairs int
	// isHit is true if the large members were not scanned.
	isHit bool
}

func rewriteWithCache(t *testing.T, path string, options Options, editLargeMember bool) (result cachedRewrite, err error) {
	options.Identify, options.WillWrite = true, true
	err = With(t.Context(), path, options, func(w *Wheel) error {
		if editLargeMember {
			if err := w.ApplyOverlays([]*Member{w.members[largeMember]}, "magic", planWriting("new"), planWriting("new")); err != nil {
				return err
			}
		}
		var output bytes.Buffer
		written, err := w.Write(&output)
		result = cachedRewrite{digest.Of(output.Bytes()), len(written.Repairs), w.upstream.scannedBytes.Load() < minCachedSize}
		if err == nil && written.Archive.SHA256 != result.output {
			t.Errorf("Write reported the hash %s, expected %s", written.Archive.SHA256, result.output)
		}
		return err
	})
	return result, err
}

func TestCacheHitGivesTheSameOutput(t *testing.T) {
	archive := buildCacheableWheel().Bytes()
	path := saveWheel(t, archive)
	for _, editLargeMember := range []bool{false, true} {
		cache := newTestCache(t)
		expected := errortest.MustValue(rewriteWithCache(t, path, Options{}, editLargeMember))
		for run, pin := range []*digest.SHA256{nil, nil, new(digest.Of(archive))} {
			expected.isHit = run > 0
			if actual := errortest.MustValue(rewriteWithCache(t, path, Options{Cache: cache, Pin: pin}, editLargeMember)); actual != expected {
				t.Errorf("run %d: got %+v, expected %+v", run, actual, expected)
			}
		}
	}
}

func TestCacheEntryIsTiedToTheHash(t *testing.T) {
	archive, cache := buildCacheableWheel().Bytes(), newTestCache(t)
	valid := saveWheel(t, archive)
	errortest.MustValue(rewriteWithCache(t, valid, Options{Cache: cache}, false))

	// The corrupt file has the same size and central directory, and so finds the entry.
	corruptArchive := bytes.Replace(archive, []byte(coreSource), []byte(strings.ToLower(coreSource)), 1)
	corrupt := saveWheel(t, corruptArchive)
	if !mustOpen(t, corrupt, Options{Cache: cache}).hasCacheCandidate() {
		t.Fatal("the corrupt file has no cache candidate")
	}
	for pin, expectedError := range map[*digest.SHA256]string{
		nil: "is corrupt", new(digest.Of(corruptArchive)): "is corrupt", new(digest.Of(archive)): "SHA-256 mismatch",
	} {
		_, err := rewriteWithCache(t, corrupt, Options{Cache: cache, Pin: pin}, true)
		errortest.Expect(t, err, expectedError)
	}
	if !errortest.MustValue(rewriteWithCache(t, valid, Options{Cache: cache}, false)).isHit {
		t.Error("a failed run replaced the entry")
	}
}

func TestCacheKeepsRecordErrors(t *testing.T) {
	archive, cache := buildCacheableWheel(), newTestCache(t)
	*archive.Member(coreName) = *ziptest.NewStoredMember(coreName, strings.ToLower(coreSource))
	path := saveWheel(t, archive.Bytes())
	for run := range 2 {
		if result := errortest.MustValue(rewriteWithCache(t, path, Options{Cache: cache, RepairRecord: true}, false)); result.repairs != 1 || result.isHit != (run > 0) {
			t.Errorf("run %d: got %+v, expected one repair", run, result)
		}
	}
	_, err := rewriteWithCache(t, path, Options{Cache: cache}, false)
	errortest.Expect(t, err, "repair_record")
	_, err = rewriteWithCache(t, path, Options{Cache: cache, TrustRecord: true}, false)
	errortest.Must(t, err)
}

func TestDamagedCacheEntryIsReplaced(t *testing.T) {
	path, cache := saveWheel(t, buildCacheableWheel().Bytes()), newTestCache(t)
	expected := errortest.MustValue(rewriteWithCache(t, path, Options{Cache: cache}, false))
	entries := errortest.MustValue(os.ReadDir(cache.Directory))
	errortest.Must(t, os.Truncate(filepath.Join(cache.Directory, entries[0].Name()), 100))
	for run := range 2 {
		expected.isHit = run > 0
		if actual := errortest.MustValue(rewriteWithCache(t, path, Options{Cache: cache}, false)); actual != expected {
			t.Errorf("run %d: got %+v, expected %+v", run, actual, expected)
		}
	}
}

func TestScanResultRoundTrip(t *testing.T) {
	newIndex := func(windows ...string) *deflate.Index {
		index := &deflate.Index{Blocks: []deflate.Block{{}, {Bit: 9, Offset: 5}}, End: 20}
		for i, window := range windows {
			index.Checkpoints = append(index.Checkpoints, deflate.Checkpoint{Bit: int64(i), Offset: 1, Window: []byte(window)})
		}
		return index
	}
	expected := &ScanResult{Members: []memberScan{
		{SHA256: digest.SHA256{1}, Index: newIndex("first", "second")}, {Head: [HeadSize]byte{2}, MatchesRecord: true}, {Index: newIndex("third")},
	}}
	encoded := errortest.MustValue(expected.Bytes())
	if actual := errortest.MustValue(ParseScanResult(encoded)); !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	for size := range encoded {
		_, err := ParseScanResult(encoded[:size])
		errortest.Expect(t, err, "decoding the scan result")
	}
}

func TestSmallWheelIsNotCached(t *testing.T) {
	cache := newTestCache(t)
	errortest.MustValue(rewriteWithCache(t, saveWheel(t, demo().Bytes()), Options{Cache: cache}, false))
	if entries := errortest.MustValue(os.ReadDir(cache.Directory)); len(entries) > 0 {
		t.Errorf("the cache holds %v", entries)
	}
}

func FuzzParseScanResult(f *testing.F) {
	index := &deflate.Index{Blocks: []deflate.Block{{}}, Checkpoints: []deflate.Checkpoint{{Window: []byte("window")}}}
	f.Add(errortest.MustValue((&ScanResult{Members: []memberScan{{}, {Index: index}}}).Bytes()))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		result, err := ParseScanResult(encoded)
		if err != nil {
			return
		}
		if again := errortest.MustValue(ParseScanResult(errortest.MustValue(result.Bytes()))); !reflect.DeepEqual(again, result) {
			t.Errorf("got %+v after a round trip, expected %+v", again, result)
		}
	})
}
