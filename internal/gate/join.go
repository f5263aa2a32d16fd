package gate

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// Indexes of the two sides in a pair.
const (
	baseSide = 0
	nextSide = 1
)

// join reads some arms of two runs case by case, graded alike.
type join struct {
	// sides has a nil base where there is no baseline.
	sides [2]*Side
	arms  [2][]Arm
	kind  record.CaseKind
	// withPlaces asks for the counts of tools and fields too.
	withPlaces bool

	// regraded has the cases whose stored grades were set aside.
	regraded map[CaseID]bool
	// gradedDifferently is set once a pruned case has grades that cannot be paired.
	gradedDifferently bool
	// before and after are addPaired's copies of a case's counts, kept here to save two allocations a case.
	before, after metrics.CaseCounts
}

// casePair is one case in two runs. A run that lacks it has a nil row.
type casePair struct {
	CaseID
	rows [2]*record.CaseRow
	// cases are loaded only where the case was edited or is graded again.
	cases [2]*dataset.Case
	// regraded, where set, stand in for the stored trials of all arms.
	regraded [2][]record.Trial
}

// counts is nil if the side has no trial of the case in its i-th arm, or if i is -1.
func (p casePair) counts(side, i int) *metrics.CaseCounts {
	if p.rows[side] == nil || i < 0 {
		return nil
	}
	return p.rows[side].Arms[i]
}

func (j *join) withinOneRun() bool {
	base, next := j.sides[baseSide], j.sides[nextSide]
	return base != nil && base.Store == next.Store && base.Run.ID == next.Run.ID
}

// pairs yields the cases of either run, in order.
func (j *join) pairs(ctx context.Context) iter.Seq2[casePair, error] {
	return func(yield func(casePair, error) bool) {
		if j.withinOneRun() {
			for row, err := range j.cases(ctx, nextSide, slices.Concat(j.arms[:]...)) {
				old := row
				if err == nil {
					row.Arms = row.Arms[len(j.arms[baseSide]):]
				}
				if !yield(pairOf(&old, &row), err) {
					return
				}
			}
			return
		}
		for pair, err := range mergeCases(j.cases(ctx, baseSide, j.arms[baseSide]), j.cases(ctx, nextSide, j.arms[nextSide])) {
			if err == nil {
				err = j.regradeIfNeeded(ctx, &pair)
			}
			if !yield(pair, err) {
				return
			}
		}
	}
}

// trials lists one arm's repeats of a case, and then its extra tries.
func (j *join) trials(ctx context.Context, pair casePair, side int, arm Arm) ([]record.Trial, error) {
	if pair.regraded[side] != nil {
		return ofArm(pair.regraded[side], arm), nil
	}
	s := j.sides[side]
	return s.Store.Repeats(ctx, s.Run.ID, pair.Suite, pair.Case, arm)
}

func ofArm(trials []record.Trial, arm Arm) []record.Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t record.Trial) bool { return t.Model != arm.Model || t.Policy != arm.Policy })
}

// counted reports whether a trial counts towards the rates.
func counted(t record.Trial) bool { return !t.Extra && t.Transcript.Outcome != loop.Error }

// pairedTrials lists the repeats of a case that both arms finished.
func (j *join) pairedTrials(ctx context.Context, pair casePair, base, next Arm) (paired [2][]record.Trial, err error) {
	olds, err := j.trials(ctx, pair, baseSide, base)
	if err != nil {
		return paired, err
	}
	news, err := j.trials(ctx, pair, nextSide, next)
	for _, trial := range news {
		i, found := slices.BinarySearchFunc(olds, trial.Repeat, func(t record.Trial, repeat int) int { return t.Repeat - repeat })
		if found && counted(olds[i]) && counted(trial) {
			paired[baseSide], paired[nextSide] = append(paired[baseSide], olds[i]), append(paired[nextSide], trial)
		}
	}
	return paired, err
}

func sum(trials []record.Trial) metrics.CaseCounts { return tallyOf(trials).Counts() }

// tallyOf adds up the trials that are not extra tries.
func tallyOf(trials []record.Trial) (total metrics.Tally) {
	for _, trial := range trials {
		if !trial.Extra {
			total.Add(trial.Tally)
		}
	}
	return total
}

// addPaired gives add the counts of a case in one arm of each side, named by their
// indexes in j.arms. It counts only the repeats that both arms finished, since the
// test is exact only if a case's sides could be swapped, and skips a case with none.
func (j *join) addPaired(ctx context.Context, pair casePair, index [2]int, add func(id CaseID, base, next *metrics.CaseCounts)) error {
	base, next := pair.counts(baseSide, index[baseSide]), pair.counts(nextSide, index[nextSide])
	if base == nil || next == nil || base.Errors == base.Trials || next.Errors == next.Trials {
		return nil
	}
	if base.Errors+next.Errors > 0 || base.Trials != next.Trials {
		trials, err := j.pairedTrials(ctx, pair, j.arms[baseSide][index[baseSide]], j.arms[nextSide][index[nextSide]])
		if err != nil || trials[nextSide] == nil {
			return err
		}
		base, next = new(sum(trials[baseSide])), new(sum(trials[nextSide]))
	}
	j.before, j.after = *base, *next
	dropOneSidedRates(&j.before, &j.after)
	add(pair.CaseID, &j.before, &j.after)
	return nil
}

// dropOneSidedRates leaves out a rate that an edit of the case took from one side,
// such as right once it gains an expectation: that is no change in the model.
func dropOneSidedRates(before, after *metrics.CaseCounts) {
	if (before.Right.N == 0) != (after.Right.N == 0) {
		before.Ungraded, after.Ungraded = 0, 0
	}
	for _, counts := range [][2]*metrics.Count{{&before.Right, &after.Right}, {&before.Invented, &after.Invented}, {&before.Missed, &after.Missed}} {
		if counts[0].N == 0 || counts[1].N == 0 {
			*counts[0], *counts[1] = metrics.Count{}, metrics.Count{}
		}
	}
}

func idOf(row *record.CaseRow) CaseID { return CaseID{row.Suite, row.Case} }

func pairOf(base, next *record.CaseRow) casePair {
	return casePair{CaseID: idOf(cmp.Or(next, base)), rows: [2]*record.CaseRow{base, next}}
}

// cases yields nothing for a side that is nil.
func (j *join) cases(ctx context.Context, side int, arms []Arm) iter.Seq2[record.CaseRow, error] {
	s := j.sides[side]
	return func(yield func(record.CaseRow, error) bool) {
		if s == nil {
			return
		}
		for row, err := range s.Store.CaseRows(ctx, s.Run.ID, arms, j.withPlaces) {
			if (err != nil || j.kind.Covers(row.Replay)) && !yield(row, err) {
				return
			}
		}
	}
}

// mergeCases takes two sequences that are in order of suite and case.
func mergeCases(base, next iter.Seq2[record.CaseRow, error]) iter.Seq2[casePair, error] {
	return func(yield func(casePair, error) bool) {
		olds, news := prefetch(base), prefetch(next)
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
			case now == nil || old != nil && idOf(old).compare(idOf(now)) < 0:
				pair, old = pairOf(old, nil), <-olds.rows
			case old == nil || idOf(old) != idOf(now):
				pair, now = pairOf(nil, now), <-news.rows
			default:
				pair, old, now = pairOf(old, now), <-olds.rows, <-news.rows
			}
			if !yield(pair, nil) {
				return
			}
		}
	}
}

// prefetcher reads a run in the background, so that two are read at once.
type prefetcher struct {
	rows chan *record.CaseRow
	// err may be read once rows is closed.
	err     error
	stopped atomic.Bool
}

func prefetch(cases iter.Seq2[record.CaseRow, error]) *prefetcher {
	f := &prefetcher{rows: make(chan *record.CaseRow, 128)}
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
func (f *prefetcher) stop() {
	f.stopped.Store(true)
	for open := true; open; {
		_, open = <-f.rows
	}
}
