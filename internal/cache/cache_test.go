package cache

import "testing"

func TestTheLeastRecentlyUsedAreDroppedBySize(t *testing.T) {
	const size, limit = 1000, 3 * (1000 + entryBytes)
	var c Sized[int]
	expect := func(want string) {
		t.Helper()
		held := ""
		for _, key := range "abcde" {
			if _, ok := c.Get(string(key)); ok {
				held += string(key)
			}
		}
		if held != want {
			t.Errorf("holds %q, want %q", held, want)
		}
	}
	expect("")
	// A value that is replaced no longer counts.
	for i, key := range "abccc" {
		c.Put(string(key), i, size, limit)
	}
	expect("abc")
	if value, _ := c.Get("c"); value != 4 {
		t.Errorf("c is %d, not the value that was put last", value)
	}
	c.Get("a")
	c.Put("d", 0, size, limit)
	expect("acd")
	c.Put("e", 0, 2*limit, limit)
	expect("e")
}
