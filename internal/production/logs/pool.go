package logs

import (
	"container/list"
	"hash/maphash"

	"toolmend/internal/production/capture"
)

// Limits on what an import remembers.
const (
	// maxWaiting and maxWaitingBytes bound the failures whose retry may still come.
	maxWaiting      = 20_000
	maxWaitingBytes = 48 << 20
	// minRemembered is how many of the latest replies are known again as duplicates, at least.
	minRemembered = 1 << 20
)

// pool holds the captures that wait, oldest first.
type pool struct {
	order  list.List
	byLink map[poolKey]*list.List
	bytes  int
}

type poolKey struct {
	side capture.Side
	link string
}

type pooled struct {
	*capture.Capture
	bytes  int
	place  *list.Element
	places map[poolKey]*list.Element
}

func (p *pool) put(c *capture.Capture) {
	item := &pooled{Capture: c, places: map[poolKey]*list.Element{}}
	for _, turn := range c.Turns {
		item.bytes += turn.Size
	}
	item.place = p.order.PushBack(item)
	p.bytes += item.bytes
	for _, side := range capture.Sides {
		for _, link := range c.Links(side) {
			key := poolKey{side, link}
			if p.byLink[key] == nil {
				p.byLink[key] = list.New()
			}
			if item.places[key] == nil {
				item.places[key] = p.byLink[key].PushBack(item)
			}
		}
	}
}

func (p *pool) take(side capture.Side, link string) (*capture.Capture, error) {
	waiting := p.byLink[poolKey{side, link}]
	if waiting == nil {
		return nil, nil
	}
	return p.remove(waiting.Back()), nil
}

func (p *pool) overfull() bool { return p.order.Len() > maxWaiting || p.bytes > maxWaitingBytes }

func (p *pool) remove(element *list.Element) *capture.Capture {
	item := element.Value.(*pooled)
	p.order.Remove(item.place)
	p.bytes -= item.bytes
	for key, place := range item.places {
		if p.byLink[key].Remove(place); p.byLink[key].Len() == 0 {
			delete(p.byLink, key)
		}
	}
	return item.Capture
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
