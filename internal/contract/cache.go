package contract

import "toolmend/internal/cache"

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

	sets cache.Sized[*Set]
}

// Parse compiles anything that ParseTools reads, unless the same bytes were compiled recently.
func (c *Cache) Parse(data []byte) (*Set, error) {
	key := string(data)
	if set, ok := c.sets.Get(key); ok {
		return set, nil
	}
	set, err := parseSet(data, c.Stored)
	if err == nil {
		c.sets.Put(key, set, max(len(key), maxCachedBytes/maxCachedSets), maxCachedBytes)
	}
	return set, err
}
