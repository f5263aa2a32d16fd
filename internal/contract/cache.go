package contract

import "sync"

// A compiled set takes some tens of times the bytes of its JSON.
const (
	maxCachedSets  = 256
	maxCachedBytes = 4 << 20
)

// Cache remembers compiled sets by their JSON, since logs and suites repeat
// the same tools on every line. The zero value is ready for concurrent use.
type Cache struct {
	// Stored is for tools that a database or bundle holds: their schemas are taken as they stand.
	Stored bool

	mu    sync.Mutex
	sets  map[string]*Set
	bytes int
}

// Parse compiles anything that ParseTools reads. The same bytes give the same
// Set until the cache is full, and is emptied.
func (c *Cache) Parse(data []byte) (*Set, error) {
	c.mu.Lock()
	set := c.sets[string(data)]
	c.mu.Unlock()
	if set != nil {
		return set, nil
	}
	set, err := parseSet(data, c.Stored)
	if err != nil {
		return nil, err
	}
	return c.keep(string(data), set), nil
}

func (c *Cache) keep(key string, set *Set) *Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.sets[key]; earlier != nil {
		return earlier
	}
	if c.bytes += len(key); c.sets == nil || len(c.sets) >= maxCachedSets || c.bytes > maxCachedBytes {
		c.sets, c.bytes = map[string]*Set{}, len(key)
	}
	c.sets[key] = set
	return set
}
