package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// params is a query string. Names of models, tools, fields and cases may hold
// any character, so they travel here and never in a path.
type params url.Values

func (p params) get(key string) string { return url.Values(p).Get(key) }

// with returns a copy in which each key has the value that follows it. An
// empty value removes its key.
func (p params) with(pairs ...string) params {
	changed := params{}
	maps.Copy(changed, p)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == "" {
			delete(changed, pair[0])
		} else {
			changed[pair[0]] = []string{pair[1]}
		}
	}
	return changed
}

// only returns a copy with just these keys.
func (p params) only(keys ...string) params {
	var pairs []string
	for _, key := range keys {
		pairs = append(pairs, key, p.get(key))
	}
	return params{}.with(pairs...)
}

// at is the address of a path with this query, changed as by with. It encodes as
// url.Values does but builds no map, which matters in a page of a thousand links.
func (p params) at(path string, pairs ...string) string {
	type entry struct{ key, value string }
	entries := make([]entry, 0, 16)
	for key, values := range p {
		for _, value := range values {
			entries = append(entries, entry{key, value})
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.key == pairs[i] })
		if pairs[i+1] != "" {
			entries = append(entries, entry{pairs[i], pairs[i+1]})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	address, separator := append(make([]byte, 0, 256), path...), byte('?')
	for _, e := range entries {
		address = append(append(address, separator), url.QueryEscape(e.key)...)
		address = append(append(address, '='), url.QueryEscape(e.value)...)
		separator = '&'
	}
	return string(address)
}

// number reads a whole number from 1 to most, or gives fallback if the key is absent.
func (p params) number(key string, fallback, most int) (int, error) {
	if p.get(key) == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(p.get(key))
	if err != nil || n < 1 || n > most {
		return 0, badRequest("%s must be a whole number from 1 to %d, not %q", key, most, p.get(key))
	}
	return n, nil
}

// oneOf reads a value that must be empty or one of those allowed.
func oneOf[S ~string](p params, key string, allowed []S) (S, error) {
	value := S(p.get(key))
	if value != "" && !slices.Contains(allowed, value) {
		return "", badRequest("%s must be one of %v, not %q", key, allowed, value)
	}
	return value, nil
}
