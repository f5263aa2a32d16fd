// Package cache bounds a least-recently-used cache by the size of its values.
// Where a limit on their number will do, use golang-lru itself.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryBytes is about how much memory the cache itself takes for one entry.
const entryBytes = 200

// Sized is ready as the zero value, and safe for concurrent use.
type Sized[V any] struct {
	mutex   sync.Mutex
	entries *simplelru.LRU[string, entry[V]]
	bytes   int
}

type entry[V any] struct {
	value V
	bytes int
}

// Put stores a value of about size bytes. It then drops the least recently used
// of the other entries until all fit into limit bytes.
func (c *Sized[V]) Put(key string, value V, size, limit int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		// NewLRU fails only for a size below 1.
		c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, dropped entry[V]) { c.bytes -= dropped.bytes })
	}
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size + entryBytes})
	for c.bytes += size + entryBytes; c.bytes > limit && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}

// Get reports false for a key that was never put, or has been dropped.
func (c *Sized[V]) Get(key string) (value V, ok bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		return value, false
	}
	found, ok := c.entries.Get(key)
	return found.value, ok
}
