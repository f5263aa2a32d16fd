package ground

import lru "github.com/hashicorp/golang-lru/v2"

// memoize remembers a function's latest answers. The same tools and system prompt come with most calls.
func memoize[K comparable, V any](size int, compute func(K) V) func(K) V {
	cache, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return func(key K) V {
		value, ok := cache.Get(key)
		if !ok {
			value = compute(key)
			cache.Add(key, value)
		}
		return value
	}
}
