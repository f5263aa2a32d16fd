package gate

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"toolmend/internal/config"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// Side is one of the runs that are compared.
type Side struct {
	Store *store.Store
	Run   store.Run
}

// Row is one arm of a run.
type Row struct {
	Side
	Arm
}

// Compare pairs two rows, of one run or of two, and reads no other. Its tests
// are corrected for the number of rates.
func Compare(ctx context.Context, base, next Row, kind store.CaseKind) (Comparison, error) {
	p := newPairing(base.Arm, next.Arm)
	for pair, err := range joinCases(ctx, &base.Side, next.Side, []Arm{base.Arm}, []Arm{next.Arm}, kind) {
		if err == nil {
			err = p.addStored(ctx, base, next, pair.ofArms(0, 0))
		}
		if err != nil {
			return Comparison{}, err
		}
	}
	decide([]*pairing{p}, config.DefaultAlpha)
	return p.Comparison, nil
}

// casePair is one case in two runs. A run that lacks it is nil.
type casePair struct {
	CaseID
	base, next *store.CaseRow
}

// armPair is one case in an arm of each run. An arm without a trial of it is nil.
type armPair struct {
	CaseID
	base, next *metrics.CaseCounts
}

// ofArms takes an index into each run's arms. That of the base may be -1, for none.
func (p casePair) ofArms(base, next int) armPair {
	pair := armPair{CaseID: p.CaseID}
	if p.base != nil && base >= 0 {
		pair.base = p.base.Arms[base]
	}
	if p.next != nil {
		pair.next = p.next.Arms[next]
	}
	return pair
}

func idOf(row store.CaseRow) CaseID { return CaseID{row.Suite, row.Case} }

func (s *Side) cases(ctx context.Context, arms []Arm, kind store.CaseKind) iter.Seq2[store.CaseRow, error] {
	return func(yield func(store.CaseRow, error) bool) {
		if s == nil {
			return
		}
		stored := make([]store.Arm, len(arms))
		for i, arm := range arms {
			stored[i] = store.Arm(arm)
		}
		for row, err := range s.Store.CaseRows(ctx, s.Run.ID, stored) {
			if (err != nil || kind.Covers(row.Replay)) && !yield(row, err) {
				return
			}
		}
	}
}

// joinCases pairs the cases of some arms of two runs, in order. The base may be nil.
func joinCases(ctx context.Context, base *Side, next Side, baseArms, nextArms []Arm, kind store.CaseKind) iter.Seq2[casePair, error] {
	if base == nil || base.Store != next.Store || base.Run.ID != next.Run.ID {
		return mergeCases(base.cases(ctx, baseArms, kind), next.cases(ctx, nextArms, kind))
	}
	return func(yield func(casePair, error) bool) {
		for row, err := range next.cases(ctx, slices.Concat(baseArms, nextArms), kind) {
			old := row
			if err == nil {
				row.Arms = row.Arms[len(baseArms):]
			}
			if !yield(casePair{idOf(row), &old, &row}, err) {
				return
			}
		}
	}
}

// mergeCases relies on the store, which yields cases in order.
func mergeCases(base, next iter.Seq2[store.CaseRow, error]) iter.Seq2[casePair, error] {
	return func(yield func(casePair, error) bool) {
		olds, news := readAhead(base), readAhead(next)
		defer olds.stop()
		defer news.stop()
		for old, now := <-olds.rows, <-news.rows; ; {
			if old == nil && olds.err != nil {
				yield(casePair{}, olds.err)
				return
			} else if now == nil && news.err != nil {
				yield(casePair{}, news.err)
				return
			}
			var pair casePair
			switch {
			case old == nil && now == nil:
				return
			case now == nil || old != nil && idOf(*old).compare(idOf(*now)) < 0:
				pair, old = casePair{idOf(*old), old, nil}, <-olds.rows
			case old == nil || idOf(*old) != idOf(*now):
				pair, now = casePair{idOf(*now), nil, now}, <-news.rows
			default:
				pair, old, now = casePair{idOf(*now), old, now}, <-olds.rows, <-news.rows
			}
			if !yield(pair, nil) {
				return
			}
		}
	}
}

// feed reads a run in the background, so that two are read at once.
type feed struct {
	rows chan *store.CaseRow
	// err may be read once rows is closed.
	err     error
	stopped atomic.Bool
}

func readAhead(cases iter.Seq2[store.CaseRow, error]) *feed {
	f := &feed{rows: make(chan *store.CaseRow, 128)}
	go func() {
		defer close(f.rows)
		for row, err := range cases {
			if f.err = err; err != nil || f.stopped.Load() {
				return
			}
			f.rows <- &row
		}
	}()
	return f
}

// stop returns when the store is no longer in use.
func (f *feed) stop() {
	f.stopped.Store(true)
	for open := true; open; {
		_, open = <-f.rows
	}
}

// addStored pairs the repeats that both sides finished. With unequal numbers of
// them the sides of a case could not be swapped, and the test would not be exact.
func (p *pairing) addStored(ctx context.Context, base, next Row, pair armPair) error {
	if pair.base == nil || pair.next == nil || pair.base.Errors == pair.base.Trials || pair.next.Errors == pair.next.Trials {
		return nil
	}
	if pair.base.Errors+pair.next.Errors == 0 && pair.base.Trials == pair.next.Trials {
		p.addAlike(pair.CaseID, *pair.base, *pair.next)
		return nil
	}
	old, err := base.finished(ctx, pair.CaseID)
	if err != nil {
		return err
	}
	trials, err := next.finished(ctx, pair.CaseID)
	if err != nil {
		return err
	}
	var before, after metrics.Tally
	for _, trial := range trials {
		if i, found := slices.BinarySearchFunc(old, trial.Repeat, func(t record.Trial, repeat int) int { return t.Repeat - repeat }); found {
			before.Add(old[i].Tally)
			after.Add(trial.Tally)
		}
	}
	if after.Trials > 0 {
		p.addAlike(pair.CaseID, before.Counts(), after.Counts())
	}
	return nil
}

// addAlike leaves out a rate that an edit of the case took from one side, such as
// right once it gains an expectation: that is no change in the model.
func (p *pairing) addAlike(id CaseID, before, after metrics.CaseCounts) {
	if (before.Right.N == 0) != (after.Right.N == 0) {
		before.Ungraded, after.Ungraded = 0, 0
	}
	for _, counts := range [][2]*metrics.Count{{&before.Right, &after.Right}, {&before.Invented, &after.Invented}, {&before.Missed, &after.Missed}} {
		if counts[0].N == 0 || counts[1].N == 0 {
			*counts[0], *counts[1] = metrics.Count{}, metrics.Count{}
		}
	}
	p.add(id, &before, &after)
}

func (r Row) repeats(ctx context.Context, id CaseID) ([]record.Trial, error) {
	return r.Store.Repeats(ctx, r.Run.ID, id.Suite, id.Case, store.Arm(r.Arm))
}

// finished lists a case's repeats that did not end in error.
func (r Row) finished(ctx context.Context, id CaseID) ([]record.Trial, error) {
	trials, err := r.repeats(ctx, id)
	return slices.DeleteFunc(trials, func(t record.Trial) bool { return t.Extra || t.Transcript.Outcome == loop.Error }), err
}
