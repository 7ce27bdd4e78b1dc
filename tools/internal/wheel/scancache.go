package wheel

import (
	"io"
	"strconv"
	"sync"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/usercache"
)

const (
	// minCachedSize is the file size below which a cache hit saves no noticeable time.
	minCachedSize = 4 << 20
	// cachedCheckpointSpacing makes a cache entry smaller, since each checkpoint holds 32 KiB.
	cachedCheckpointSpacing = 4 << 20
)

// scanCache is a wheel's entry in Options.Cache. The entry is located by the end of the file, so that the
// output can be written while the input is hashed. It is applied only if it has the file's SHA-256.
type scanCache struct {
	store *usercache.Store
	key   digest.SHA256
	// loadCandidate returns nil if there is no entry.
	loadCandidate func() *ScanResult
	applyOnce     func() error
	isHit         bool
}

func (w *Wheel) openScanCache() {
	const keyedSize = 64 << 10 // holds the end of the central directory, and usually RECORD's CRC
	a := w.upstream
	// With TrustRecord, a hit would find errors that a miss does not.
	if w.options.Cache == nil || w.options.Scan != nil || w.options.TrustRecord || a.size() < minCachedSize {
		return
	}
	tailSum, _, err := digest.OfReader(io.NewSectionReader(a, a.size()-keyedSize, keyedSize))
	if err != nil {
		return // readStructure reports it
	}
	c := &scanCache{store: w.options.Cache, key: digest.Of(strconv.AppendInt(tailSum[:], a.size(), 10))}
	c.loadCandidate = sync.OnceValue(func() *ScanResult {
		encoded := c.store.Load(c.key)
		if encoded == nil {
			return nil
		}
		result, _ := ParseScanResult(encoded) // nil after an error
		return result
	})
	c.applyOnce = sync.OnceValue(w.applyCandidate)
	w.cache = c
	a.background.Go(func() { c.loadCandidate() })
}

func (w *Wheel) hasCacheCandidate() bool { return w.cache != nil && w.cache.loadCandidate() != nil }

// applyCachedScan precedes any long scan. If there is a candidate and no pin, it waits for the file's hash.
func (w *Wheel) applyCachedScan() error {
	if !w.hasCacheCandidate() {
		return nil
	}
	return w.cache.applyOnce()
}

func (w *Wheel) applyCandidate() error {
	sum := w.options.Pin // Validate and Write fail unless it is the file's hash
	if sum == nil {
		actual, err := w.upstream.getSHA256()
		if err != nil {
			return err
		}
		sum = &actual
	}
	candidate := w.cache.loadCandidate()
	if w.cache.isHit = candidate.Archive.SHA256 == *sum && w.matchesScan(candidate); !w.cache.isHit {
		return nil
	}
	return w.storeMemberScans(candidate)
}

// saveScan fills the cache in the background. Every entry must have been scanned.
func (w *Wheel) saveScan() {
	if w.cache == nil || w.cache.isHit {
		return
	}
	archive, err := w.Upstream() // not in the background, where Close could interrupt it
	w.upstream.background.Go(func() {
		if err != nil || w.upstream.validate() != nil {
			return
		}
		result := ScanResult{Archive: archive, Members: w.listMemberScans()}
		for i, member := range result.Members {
			if member.Index != nil {
				result.Members[i].Index = thinCheckpoints(*member.Index)
			}
		}
		if parts, err := result.encode(); err == nil {
			w.cache.store.Save(w.cache.key, parts...)
		}
	})
}

func thinCheckpoints(index deflate.Index) *deflate.Index {
	var retained []deflate.Checkpoint
	var previousOffset int64
	for _, checkpoint := range index.Checkpoints {
		if checkpoint.Offset-previousOffset >= cachedCheckpointSpacing {
			retained, previousOffset = append(retained, checkpoint), checkpoint.Offset
		}
	}
	index.Checkpoints = retained
	return &index
}
