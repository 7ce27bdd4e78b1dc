package usercache

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"rules_rewheel/tools/internal/base/digest"
)

// maxEntryCount bounds the time that eviction takes.
const maxEntryCount = 1000

// Store is a directory of checksummed entries that only the executable that wrote them can load. It reports
// no errors: an entry that cannot be written or read is a miss. Concurrent processes may share a Store.
type Store struct {
	Directory string
	// MaxSize limits the total bytes of the entries. The least recently used ones are evicted.
	MaxSize int64
}

// identifyExecutable distinguishes all builds, including those with the same version string. It detects
// accidents, like the entries' checksums, and is ten times faster than SHA-256.
var identifyExecutable = sync.OnceValues(func() (string, error) {
	file, err := os.Open("/proc/self/exe") // unlike the path, this survives an upgrade
	if err != nil {
		path, _ := os.Executable() // Open fails for ""
		if file, err = os.Open(path); err != nil {
			return "", err
		}
	}
	defer file.Close()
	checksum := crc32.NewIEEE()
	size, err := io.Copy(checksum, file)
	return fmt.Sprintf("%x-%08x", size, checksum.Sum32()), err
})

func (s *Store) findPath(key digest.SHA256) (string, error) {
	executableID, err := identifyExecutable()
	return filepath.Join(s.Directory, key.String()+"-"+executableID), err
}

// computeChecksum covers the file name, so that an entry is valid only under its own key.
func computeChecksum(path string, parts ...[]byte) uint32 {
	checksum := crc32.ChecksumIEEE([]byte(filepath.Base(path)))
	for _, part := range parts {
		checksum = crc32.Update(checksum, crc32.IEEETable, part)
	}
	return checksum
}

// Load returns the data that was saved under key, or nil.
func (s *Store) Load(key digest.SHA256) []byte {
	path, err := s.findPath(key)
	if err != nil {
		return nil
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > s.MaxSize {
		return nil
	}
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < crc32.Size || binary.BigEndian.Uint32(entry) != computeChecksum(path, entry[crc32.Size:]) {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only the eviction order depends on it
	return entry[crc32.Size:]
}

// Save stores the concatenated parts under key. It does not sync the file, because Load rejects one that a crash truncated.
func (s *Store) Save(key digest.SHA256, parts ...[]byte) {
	size := int64(crc32.Size)
	for _, part := range parts {
		size += int64(len(part))
	}
	path, err := s.findPath(key)
	if err != nil || size > s.MaxSize || os.MkdirAll(s.Directory, 0o700) != nil {
		return
	}
	s.evictEntries(s.MaxSize - size)
	file, err := os.CreateTemp(s.Directory, "incoming-")
	if err != nil {
		return
	}
	err = binary.Write(file, binary.BigEndian, computeChecksum(path, parts...))
	for _, part := range parts {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	if cmp.Or(err, file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name()) // otherwise it is evicted later
	}
}

// evictEntries removes the oldest files until at most maxSize bytes remain, and one more entry is allowed.
func (s *Store) evictEntries(maxSize int64) {
	entries, _ := os.ReadDir(s.Directory) // a partial listing evicts less
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var totalSize int64
	for index, file := range files {
		if totalSize += file.Size(); totalSize > maxSize || index+1 >= maxEntryCount {
			_ = os.Remove(filepath.Join(s.Directory, file.Name())) // another process may have removed it
		}
	}
}
