// Package inbox takes in what happens in production, and turns the failures
// among it into pinned cases. Every step is counted; a failed one is also
// kept, redacted, until it passes the retention limit.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"toolmend/internal/cache"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/logs"
	"toolmend/internal/production/redact"
	"toolmend/internal/store"
)

// Options are an inbox's settings. The zero value redacts by the built-in
// rules, and keeps captures without a limit.
type Options struct {
	// Tools judges the replies of logs that have no schemas.
	Tools *contract.Set
	// Declared adds their settings to the tools of every reply.
	Declared *capture.DeclaredTools
	// Zone is that of the users, or nil. Without one, no date is doubted.
	Zone *time.Location
	// Redact adds the user's patterns to the built-in rules.
	Redact   *redact.Rules
	NoRedact bool
	Keep     store.Retention
}

// Inbox is safe for concurrent use.
type Inbox struct {
	// Reader reads what is sent, and keeps its compiled schemas.
	logs.Reader
	store   *store.Store
	options Options
	// originals are the unredacted turns of the captures that wait, by their keys.
	originals cache.Sized[capture.Turn]
}

// New returns the inbox of a store.
func New(st *store.Store, options Options) *Inbox {
	if options.NoRedact {
		options.Redact = nil
	} else if options.Redact == nil {
		options.Redact = new(redact.Rules)
	}
	return &Inbox{store: st, options: options}
}

// Receipt accounts for one batch.
type Receipt struct {
	logs.Reading
	// Faults describes the first few records that were skipped for a fault.
	Faults []string `json:"faults"`
}

// ErrUnreadable marks a batch that is at fault itself, so that sending it again is no use.
var ErrUnreadable = errors.New("the batch cannot be read")

const (
	maxFaults = 20
	// batchTurns ends a transaction, so that other writers get their turn.
	batchTurns = 128
)

// Ingest counts and stores a batch. When it returns nil, all of it is stored.
// After an error some may be, and sending the batch again counts the rest.
func (b *Inbox) Ingest(ctx context.Context, records iter.Seq2[logs.Record, error]) (Receipt, error) {
	receipt := Receipt{Reading: logs.NewReading(), Faults: []string{}}
	var batch []arrival
	var spans []logs.Record
	flush := func() error {
		defer func() { batch, spans = batch[:0], nil }()
		return b.storeTurns(ctx, batch, spans, &receipt.Reading)
	}
	for record, err := range records {
		if err != nil {
			return receipt, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		if receipt.CountRecord(record); record.Faulty() && len(receipt.Faults) < maxFaults {
			receipt.Faults = append(receipt.Faults, record.Fault().Error())
		}
		if record.Span != "" {
			spans = append(spans, record)
		}
		for _, turn := range record.Turns {
			if err := ctx.Err(); err != nil {
				return receipt, err
			}
			if turn.Tools = b.options.Declared.Apply(turn.Tools); !turn.Judge(b.options.Tools, b.options.Zone) {
				receipt.CountUnchecked(1)
				continue
			}
			// Redaction is slow, so most of it is done before the database is locked.
			next := arrival{Turn: turn}
			if turn.Failed() || turn.Doubted() || turn.Retry || turn.Span != "" {
				next.redact(b.options.Redact)
			}
			if batch = append(batch, next); len(batch) == batchTurns {
				if err := flush(); err != nil {
					return receipt, err
				}
			}
		}
	}
	err := flush()
	return receipt, err
}

// arrival is a judged turn, not yet redacted.
type arrival struct {
	capture.Turn
	// alone is the turn redacted by itself, once that has been needed.
	alone *capture.Capture
}

func (a *arrival) redact(rules *redact.Rules) {
	if a.alone == nil {
		a.alone = (&capture.Capture{Turns: []capture.Turn{a.Turn}}).Redacted(rules)
	}
}

func (b *Inbox) storeTurns(ctx context.Context, batch []arrival, spans []logs.Record, reading *logs.Reading) error {
	if len(batch)+len(spans) == 0 {
		return nil
	}
	return b.store.WriteCaptures(ctx, b.options.Keep, func(w *store.CaptureWriter) error {
		for _, span := range spans {
			named, err := span.NameModel(w.Take)
			if named != nil && err == nil {
				err = b.add(w, named, true)
			}
			if err != nil {
				return err
			}
		}
		for _, turn := range batch {
			// The proxy sees each exchange once, so its keys need no remembering.
			if turn.Format != capture.Proxy {
				isNew, err := w.AddKey(turn.Key)
				if err != nil {
					return err
				}
				if !isNew {
					reading.Duplicates++
					continue
				}
			}
			reading.CountTurn(&turn.Turn)
			if err := b.link(w, turn); err != nil {
				return err
			}
		}
		return nil
	})
}

// add stores a capture. It skips a step that begins with text, unless our loop went on
// from it, because a log cannot tell a missed call from a closing answer.
func (b *Inbox) add(w *store.CaptureWriter, c *capture.Capture, redacted bool) error {
	// Its span may have come in another request since it was read.
	c.First().Model = cmp.Or(c.First().Model, b.ModelOf(c.First().Span))
	if len(c.First().Calls) == 0 && !c.Waits() && c.Ended != loop.Rescued && c.Ended != loop.Asked {
		return nil
	}
	if redacted {
		return w.Add(c, c.PublicTally(nil))
	}
	return w.Add(c, c.PublicTally(b.options.Redact))
}

// Record counts and stores steps that the loop ran, in one transaction.
func (b *Inbox) Record(ctx context.Context, steps ...capture.Step) error {
	var captures []*capture.Capture
	for _, step := range steps {
		if len(step.Attempts) == 0 {
			continue
		}
		step.Zone = cmp.Or(step.Zone, b.options.Zone)
		c := step.Capture()
		if c.First().Failed() || c.First().Doubted() {
			c = c.Redacted(b.options.Redact)
		}
		captures = append(captures, c)
	}
	if len(captures) == 0 {
		return nil
	}
	return b.store.WriteCaptures(ctx, b.options.Keep, func(w *store.CaptureWriter) error {
		for _, c := range captures {
			if err := b.add(w, c, c.First().Failed() || c.First().Doubted()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sweep applies the retention limits, as every write does too.
func (b *Inbox) Sweep(ctx context.Context) error {
	return b.store.WriteCaptures(ctx, b.options.Keep, func(*store.CaptureWriter) error { return nil })
}
