// Package inbox takes in what happens in production, and turns the failures
// among it into pinned cases. Every step is counted; a failed one is also
// kept, redacted, until it passes the retention limit.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"toolmend/internal/contract"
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
	flush := func() error {
		defer func() { batch = batch[:0] }()
		return b.storeTurns(ctx, batch, &receipt.Reading)
	}
	for record, err := range records {
		if err != nil {
			return receipt, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		if receipt.CountRecord(record); record.Faulty() && len(receipt.Faults) < maxFaults {
			receipt.Faults = append(receipt.Faults, record.Fault().Error())
		}
		for _, turn := range record.Turns {
			if err := ctx.Err(); err != nil {
				return receipt, err
			}
			if turn.Tools = b.options.Declared.Apply(turn.Tools); !turn.Judge(b.options.Tools) {
				receipt.CountUnchecked()
				continue
			}
			// Redaction is slow, so most of it is done before the database is locked.
			next := arrival{Turn: turn}
			if turn.Failed() || turn.Retry {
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

type arrival struct {
	capture.Turn
	redacted bool
}

func (a *arrival) redact(rules *redact.Rules) {
	if !a.redacted {
		a.Turn, a.redacted = *(&capture.Capture{Turns: []capture.Turn{a.Turn}}).Redacted(rules).First(), true
	}
}

func (b *Inbox) storeTurns(ctx context.Context, batch []arrival, reading *logs.Reading) error {
	if len(batch) == 0 {
		return nil
	}
	return b.store.WriteCaptures(ctx, b.options.Keep, func(w *store.CaptureWriter) error {
		for _, turn := range batch {
			// The proxy sees each exchange once, so its keys need no remembering.
			if turn.Format != capture.Proxy {
				isNew, err := w.FirstSight(turn.Key)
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

func (b *Inbox) link(w *store.CaptureWriter, turn arrival) error {
	joined, err := logs.Link(turn.Turn, w.Take)
	if err != nil {
		return err
	}
	if len(joined.Turns) > 1 {
		turn.redact(b.options.Redact)
		joined.Turns[slices.IndexFunc(joined.Turns, func(t capture.Turn) bool { return t.Key == turn.Key })] = turn.Turn
		joined = joined.Redacted(nil)
	}
	return b.add(w, joined, turn.redacted)
}

// add leaves out a step that begins with text: a log cannot tell a missed call from a closing answer.
func (b *Inbox) add(w *store.CaptureWriter, c *capture.Capture, redacted bool) error {
	if len(c.First().Calls) == 0 && !c.Waits() {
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
		c := step.Capture()
		if c.First().Failed() {
			c = c.Redacted(b.options.Redact)
		}
		captures = append(captures, c)
	}
	if len(captures) == 0 {
		return nil
	}
	return b.store.WriteCaptures(ctx, b.options.Keep, func(w *store.CaptureWriter) error {
		for _, c := range captures {
			if err := b.add(w, c, c.First().Failed()); err != nil {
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
