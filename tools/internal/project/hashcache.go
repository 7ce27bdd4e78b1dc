package project

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/internal/base/userfile"
)

// timestampResolution is the coarsest of any file system. A file that is younger can change and keep its timestamps.
const timestampResolution = 2 * time.Second

// hashCache remembers the hashes of a project's files by their metadata, as git's index does. It may be deleted at any time.
type hashCache struct {
	path  string // "" if there is no cache directory
	mutex sync.Mutex
	// Both map a fingerprint to a hash. Only the entries that a run used are saved.
	stored, used map[string]digest.SHA256
}

func loadHashCache(projectPath string) *hashCache {
	cache := &hashCache{used: map[string]digest.SHA256{}}
	directory, err := usercache.FindDirectory("projects")
	if absolute, absErr := filepath.Abs(projectPath); err == nil && absErr == nil {
		cache.path = filepath.Join(directory, digest.Of([]byte(absolute)).String()+".json")
		if text, err := os.ReadFile(cache.path); err != nil || json.Unmarshal(text, &cache.stored) != nil {
			cache.stored = nil
		}
	}
	return cache
}

func readFingerprint(path string) (fingerprint string, modified time.Time, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", modified, err
	} else if !info.Mode().IsRegular() {
		return "", modified, fmt.Errorf("%s is not a regular file", path)
	}
	return fmt.Sprintf("%s %d %d %s", filepath.Base(path), info.Size(), info.ModTime().UnixNano(), readInodeState(path)), info.ModTime(), nil
}

func (c *hashCache) hashFile(ctx context.Context, path string) (digest.SHA256, error) {
	fingerprint, modified, err := readFingerprint(path)
	if err != nil {
		return digest.SHA256{}, err
	}
	sum, isStored := c.stored[fingerprint]
	isStable := isStored || time.Since(modified) > timestampResolution
	if !isStored {
		if sum, err = userfile.ComputeSHA256(ctx, path); err != nil {
			return sum, err
		}
	}
	if isStable {
		c.store(fingerprint, sum)
	}
	return sum, nil
}

// addOutput records a file that was just renamed into place, unless the file system has only whole seconds.
func (c *hashCache) addOutput(path string, sum digest.SHA256) {
	if fingerprint, modified, err := readFingerprint(path); err == nil && modified.Nanosecond() != 0 {
		c.store(fingerprint, sum)
	}
}

// builtPrefix and a file name form the key of a wheel that a build in this checkout has recorded.
const builtPrefix = "built/"

func (c *hashCache) markBuilt(output Output) { c.store(builtPrefix+output.Filename, output.SHA256) }

// findBuilt returns the hash that an earlier build passed to markBuilt.
func (c *hashCache) findBuilt(filename string) (sum digest.SHA256, found bool) {
	sum, found = c.stored[builtPrefix+filename]
	return sum, found
}

func (c *hashCache) store(fingerprint string, sum digest.SHA256) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.used[fingerprint] = sum
}

// save writes the cache if it gained entries. After a partial run, it keeps the entries that were not used.
func (c *hashCache) save(ctx context.Context, isPartial bool) {
	hasChanged := false
	for key, sum := range c.used {
		hasChanged = hasChanged || c.stored[key] != sum
	}
	for key, sum := range c.stored {
		if _, isUsed := c.used[key]; isPartial && !isUsed {
			c.used[key] = sum
		}
	}
	if text, err := json.Marshal(c.used); err == nil && hasChanged && c.path != "" {
		_ = atomicfile.WriteFile(ctx, c.path, text, atomicfile.Options{Force: true}) // the next run hashes again
	}
}
