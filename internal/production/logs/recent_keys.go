package logs

import "hash/maphash"

// minRemembered is how many of the latest replies are known again as duplicates, at least.
const minRemembered = 1 << 20

// recentKeys remembers the latest keys in two generations, and forgets the older one whole.
// An LRU cache would take several times the memory for each key.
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
