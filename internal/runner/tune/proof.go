package tune

import (
	"context"
	"errors"
	"fmt"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

var sideNames = [2]string{"before", "after"}

// prove runs the unseen cases before and after, and tests the difference.
func (t *tuner) prove(ctx context.Context) error {
	var trials [2][]record.Trial
	for side, v := range []variant{t.original, t.tuned} {
		for i, id := range t.unseen {
			if i%progressEvery == 0 {
				t.tell("proof, %s: %d of %d unseen cases", sideNames[side], i, len(t.unseen))
			}
			trial, err := t.try(ctx, v, id)
			if err != nil {
				return err
			}
			trials[side] = append(trials[side], trial)
		}
	}
	return t.result.decide(t.original.cases, trials[0], trials[1])
}

// storeRuns stores the two sides of the proof, whose replies are all in the log by now.
func (t *tuner) storeRuns(ctx context.Context, st *store.Store) error {
	for side, v := range []variant{t.original, t.tuned} {
		cases := make([]*dataset.Case, len(t.unseen))
		for i, id := range t.unseen {
			cases[i] = v.cases[id]
		}
		job, err := t.job.With(cases, v.policy)
		if err != nil {
			return err
		}
		job.Run.Label, job.Run.Selection.IDs = "tune-"+sideNames[side], t.unseen
		if side == 0 {
			t.result.BeforeRun = job.Run.ID
		} else {
			t.result.AfterRun, job.Run.Edits, job.Run.Proved = job.Run.ID, t.result.Edits, t.result.Proved
			job.Run.Selection.Suites = []string{v.suite.Path}
		}
		if err := job.Create(ctx, st); err != nil {
			return err
		}
		if err := job.Do(ctx); err != nil {
			return err
		}
	}
	return nil
}

// ErrNoTrials means that no trial could be graded.
var ErrNoTrials = errors.New("every trial ended in error")

// decide is the one test. Cases with the same request move together, so they
// count as one. An error before is no miss to mend, and an error after is not right.
func (r *Result) decide(cases map[string]*dataset.Case, before, after []record.Trial) error {
	r.Fixed, r.Broken = []string{}, []string{}
	counts := map[string][2]metrics.Count{}
	var requests []string
	for i, old := range before {
		if old.Transcript.Outcome == loop.Error {
			continue
		}
		wasRight, isRight := old.Grade == grade.Right, after[i].Grade == grade.Right
		if isRight && !wasRight {
			r.Fixed = append(r.Fixed, old.Case)
		} else if wasRight && !isRight {
			r.Broken = append(r.Broken, old.Case)
		}
		request := requestKey(cases[old.Case])
		pair, seen := counts[request]
		if !seen {
			requests = append(requests, request)
		}
		pair[0].Observe(wasRight)
		pair[1].Observe(isRight)
		counts[request] = pair
	}
	var paired metrics.Paired
	for _, request := range requests {
		paired.Add(counts[request][0], counts[request][1])
	}
	difference, ok := paired.Difference()
	if !ok {
		return fmt.Errorf("%w: %s", ErrNoTrials, before[0].Transcript.Detail)
	}
	r.Before, r.After, r.P = difference.Base.Rate(), difference.New.Rate(), difference.PHigher
	r.Proved = r.P <= Alpha
	return nil
}
