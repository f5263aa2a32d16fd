package logs

import (
	"hash/maphash"
	"sync"
)

const (
	// generationBytes bounds each of the two generations of a Recent.
	generationBytes = 16 << 20
	entryBytes      = 150
	// minRemembered is how many of the latest replies are known again as duplicates, at least.
	minRemembered = 1 << 20
)

// Recent remembers the values that were put last, within a limit on their bytes.
// The zero value is ready, and safe for concurrent use.
type Recent[V any] struct {
	mutex        sync.Mutex
	newer, older map[string]V
	bytes        int
}

// Put remembers a value that takes about size bytes more memory.
func (r *Recent[V]) Put(key string, value V, size int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.newer == nil || r.bytes > generationBytes {
		r.older, r.newer, r.bytes = r.newer, map[string]V{}, 0
	}
	r.newer[key], r.bytes = value, r.bytes+size+entryBytes
}

// Get reports false for a value that has been forgotten.
func (r *Recent[V]) Get(key string) (V, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	value, ok := r.newer[key]
	if !ok {
		value, ok = r.older[key]
	}
	return value, ok
}

// recentKeys remembers the latest keys in two generations, and forgets the older one whole.
type recentKeys struct {
	seed         maphash.Seed
	newer, older map[uint64]struct{}
}

// add reports whether the key is new.
func (r *recentKeys) add(key string) bool {
	hash := maphash.String(r.seed, key)
	_, inNewer := r.newer[hash]
	_, inOlder := r.older[hash]
	if r.newer == nil || len(r.newer) >= minRemembered {
		r.older, r.newer = r.newer, map[uint64]struct{}{}
	}
	r.newer[hash] = struct{}{}
	return !inNewer && !inOlder
}
