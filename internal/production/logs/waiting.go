package logs

import (
	"container/list"
	"slices"

	"toolmend/internal/contract"
	"toolmend/internal/production/capture"
)

// Limits on what an import remembers.
const (
	// maxWaitingBytes bounds the memory of the failures whose retry may still come.
	maxWaitingBytes = 48 << 20
	// compiledSize is about how many bytes of memory a byte of a schema takes once it is compiled.
	compiledSize = 80
	// maxToolsBytes caps what one set of tools counts for, so that a few large ones leave room to wait.
	maxToolsBytes = 2 << 20
)

// pendingCaptures holds the captures that a later turn could still join.
type pendingCaptures struct {
	// order holds *capture.Capture, oldest first.
	order  list.List
	byLink map[sideLink][]*list.Element
	// users counts the turns that keep each set of tools in memory.
	users map[*contract.Set]int
	bytes int
}

type sideLink struct {
	side capture.Side
	link string
}

func linksOf(c *capture.Capture) (links []sideLink) {
	for _, side := range capture.Sides {
		for _, link := range c.Links(side) {
			links = append(links, sideLink{side, link})
		}
	}
	return links
}

func (w *pendingCaptures) put(c *capture.Capture) {
	element := w.order.PushBack(c)
	for _, link := range linksOf(c) {
		w.byLink[link] = append(w.byLink[link], element)
	}
	w.account(c, +1)
}

// take is a Take.
func (w *pendingCaptures) take(side capture.Side, link string) (*capture.Capture, error) {
	if waiting := w.byLink[sideLink{side, link}]; len(waiting) > 0 {
		return w.remove(waiting[len(waiting)-1]), nil
	}
	return nil, nil
}

func (w *pendingCaptures) takeOldest() *capture.Capture { return w.remove(w.order.Front()) }

func (w *pendingCaptures) remove(element *list.Element) *capture.Capture {
	c := w.order.Remove(element).(*capture.Capture)
	for _, link := range linksOf(c) {
		// Thousands may share a link, and it is nearly always the oldest or the newest that goes.
		switch waiting := w.byLink[link]; {
		case len(waiting) == 1:
			delete(w.byLink, link)
		case waiting[len(waiting)-1] == element:
			w.byLink[link] = waiting[:len(waiting)-1]
		default:
			i := slices.Index(waiting, element)
			copy(waiting[1:], waiting[:i])
			waiting[0], w.byLink[link] = nil, waiting[1:]
		}
	}
	w.account(c, -1)
	return c
}

// account adds a capture's memory to the total, or with a sign of -1 takes it off.
func (w *pendingCaptures) account(c *capture.Capture, sign int) {
	for _, turn := range c.Turns {
		w.bytes += sign * turn.Size
		before := w.users[turn.Tools]
		if w.users[turn.Tools] += sign; before+sign == 0 {
			delete(w.users, turn.Tools)
		}
		if turn.Tools != nil && (before == 0 || before+sign == 0) {
			size := 0
			for _, spec := range turn.Tools.Specs() {
				size += compiledSize * len(spec.Parameters)
			}
			w.bytes += sign * min(size, maxToolsBytes)
		}
	}
}
