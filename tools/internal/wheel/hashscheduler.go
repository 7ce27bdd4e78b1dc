package wheel

import (
	"hash"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/base/sha256pair"
)

// hashScheduler hashes the queued buffers of hashingStreams: the input file and the output file. A goroutine that hashes
// a member takes queued bytes as the second stream of sha256pair, which costs almost nothing. Workers hash the rest.
type hashScheduler struct {
	mutex       sync.Mutex
	queues      []*hashQueue
	workerCount int
	// expectsOutput is true until the output's stream exists, if there will be one.
	expectsOutput bool
	// isInputAwaited is true once a caller needs the input's hash.
	isInputAwaited bool
}

// hashQueue is the part of a hashingStream that hashScheduler.mutex guards.
type hashQueue struct {
	hash       hash.Hash // used only by the goroutine that set isClaimed
	isComplete bool      // no more buffers follow
	buffers    [][]byte
	offset     int // in buffers[0]
	hashedSize int64
	isClaimed  bool
	free       chan []byte // receives each buffer once it is hashed
}

// pairedHasher writes data to a SHA-256 hash, and advances another one at the same time if it can.
type pairedHasher interface {
	hashPaired(h hash.Hash, data []byte)
}

func (s *hashScheduler) hashPaired(h hash.Hash, data []byte) {
	const minPairedSize = 4 << 10
	for len(data) >= minPairedSize && sha256pair.IsAccelerated() {
		s.mutex.Lock()
		queue, queued := s.claimQueue()
		s.mutex.Unlock()
		if queue == nil {
			break
		}
		count := min(len(data), len(queued))
		sha256pair.Write(h, queue.hash, data[:count], queued[:count])
		data = data[count:]
		s.update(func() { queue.release(count) })
	}
	h.Write(data)
}

// update calls change with the mutex held. It then starts a worker if one is needed.
func (s *hashScheduler) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	maxWorkerCount := len(s.queues)
	if sha256pair.IsAccelerated() {
		maxWorkerCount = 1
	}
	if s.workerCount < maxWorkerCount && !s.isThrottled() && s.findQueue() != nil {
		s.workerCount++
		go s.runWorker()
	}
}

// hasOpenStreams reports whether some stream has more bytes to write or to hash.
func (s *hashScheduler) hasOpenStreams() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.queues, func(queue *hashQueue) bool { return !queue.isComplete || len(queue.buffers) > 0 })
}

func (s *hashScheduler) runWorker() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer func() { s.workerCount-- }()
	for !s.isThrottled() {
		queue, queued := s.claimQueue()
		if queue == nil {
			return
		}
		s.mutex.Unlock()
		s.hashPaired(queue.hash, queued)
		s.mutex.Lock()
		queue.release(len(queued))
	}
}

// isThrottled reports whether workers leave queued bytes to be hashed in pairs. They do so while a stream lags, unless
// that stream could be waiting for the input's hash.
func (s *hashScheduler) isThrottled() bool {
	const minBufferCount = streamBufferCount / 3
	isLow := func(queue *hashQueue) bool { return !queue.isComplete && len(queue.buffers) < minBufferCount }
	return sha256pair.IsAccelerated() && !s.isInputAwaited && (s.expectsOutput || slices.ContainsFunc(s.queues, isLow))
}

// findQueue returns the unclaimed queue with data that has made the least progress, or nil.
func (s *hashScheduler) findQueue() (found *hashQueue) {
	for _, queue := range s.queues {
		if queue.isClaimed || len(queue.buffers) == 0 {
			continue
		}
		if found == nil || queue.hashedSize < found.hashedSize {
			found = queue
		}
	}
	return found
}

// claimQueue returns the result of findQueue and its next bytes. The caller must release the queue.
func (s *hashScheduler) claimQueue() (*hashQueue, []byte) {
	queue := s.findQueue()
	if queue == nil {
		return nil, nil
	}
	queue.isClaimed = true
	return queue, queue.buffers[0][queue.offset:]
}

// release ends a claim during which hashedCount bytes were hashed.
func (q *hashQueue) release(hashedCount int) {
	q.isClaimed, q.offset, q.hashedSize = false, q.offset+hashedCount, q.hashedSize+int64(hashedCount)
	if q.offset == len(q.buffers[0]) {
		q.free <- q.buffers[0][:0]
		q.buffers, q.offset = slices.Delete(q.buffers, 0, 1), 0
	}
}

// pairedWriter writes to a SHA-256 hash through a pairedHasher.
type pairedWriter struct {
	hasher pairedHasher
	hash   hash.Hash
}

func (w pairedWriter) Write(p []byte) (int, error) {
	w.hasher.hashPaired(w.hash, p)
	return len(p), nil
}
