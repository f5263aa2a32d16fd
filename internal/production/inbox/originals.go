package inbox

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/logs"
	"toolmend/internal/store"
)

// maxOriginalBytes bounds the turns that are kept in memory as they were before redaction.
const maxOriginalBytes = 24 << 20

// restore returns a capture as it was before redaction, or nil if a turn has been forgotten.
// A failure and its retry may come in different batches, and only if they are
// redacted together does a value get one stand-in in both. Nothing from which a
// value could be worked out may be stored, so the originals are kept in memory.
func (b *Inbox) restore(c *capture.Capture) *capture.Capture {
	original := &capture.Capture{}
	for _, stored := range c.Turns {
		turn, ok := b.originals.Get(stored.Key)
		if !ok {
			return nil
		}
		turn.Model = stored.Model
		original.Turns = append(original.Turns, turn)
	}
	return original
}

// link joins a turn to the captures that wait for it, and stores the result.
func (b *Inbox) link(w *store.CaptureWriter, turn arrival) error {
	joined, err := logs.Link(turn.Turn, w.Take)
	switch {
	case err != nil:
		return err
	case len(joined.Turns) == 1 && turn.alone == nil:
		return b.add(w, joined, false)
	case len(joined.Turns) == 1 && !joined.Waits():
		return b.add(w, turn.alone, true)
	}
	b.originals.Put(turn.Key, turn.Turn, turn.Size, maxOriginalBytes)
	if len(joined.Turns) == 1 {
		return b.add(w, turn.alone, true)
	}
	if original := b.restore(joined); original != nil {
		return b.add(w, original.Redacted(b.options.Redact), true)
	}
	// The others were stored before a restart, or long ago.
	turn.redact(b.options.Redact)
	redacted := *turn.alone.First()
	index := slices.IndexFunc(joined.Turns, func(t capture.Turn) bool { return t.Key == turn.Key })
	joined.Turns[index] = redacted
	if index == 0 || !startsWith(redacted.Messages, joined.First().Messages) {
		joined.Turns[index].RedactedApart = index == 0 && b.options.Redact != nil || jsonval.Encode(turn.Reply) != jsonval.Encode(redacted.Reply)
	}
	return b.add(w, joined.Redacted(nil), true)
}

// startsWith reports whether a retry's redacted history opens with its failure's, so that their stand-ins agree.
func startsWith(history, opening []chat.Message) bool {
	return len(history) > len(opening) && jsonval.Encode(history[:len(opening)]) == jsonval.Encode(opening)
}
