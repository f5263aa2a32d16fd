package tune

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/runner/tune/propose"
)

const (
	maxRounds = 8
	// maxHeats bounds the heats of one round.
	maxHeats = 16
	// A line of progress comes every progressEvery cases.
	progressEvery = 10
	// tiny is a gain that is only an error of rounding.
	tiny = 0.001
)

// race is the search. In each round, edits are proposed for the misses that are
// left. Each runs a short heat, and those that promise a gain go to a final on
// all the search cases: first together, and if that fails, one by one.
type race struct {
	*tuner
	// ids are the search cases, and trials says how best did on each.
	ids    []string
	best   variant
	trials map[string]propose.Trial
	// waiting are the search cases that there has been no time for.
	waiting []string
	// tried has each edit that ran a heat, and whether it is out for good.
	tried map[string]bool
	// deadline is the models' time at which the search ends.
	deadline time.Duration
	// trialTime is the mean of the first pass.
	trialTime time.Duration
}

// firstPass finds the misses of the suite as it is.
func (t *tuner) firstPass(ctx context.Context, search []string) (*race, error) {
	r := &race{tuner: t, waiting: search, best: t.original, trials: map[string]propose.Trial{}, tried: map[string]bool{}}
	if err := r.addCases(ctx, share(t.Budget, firstPassShare)); err != nil {
		return nil, err
	}
	r.trialTime = t.replies.spent / time.Duration(len(r.ids))
	return r, nil
}

// addCases runs waiting cases, at least one, until the models' time passes a limit.
func (r *race) addCases(ctx context.Context, limit time.Duration) error {
	var detail string
	for i := 0; len(r.waiting) > 0 && (i == 0 || r.replies.spent <= limit); i++ {
		if i%progressEvery == 0 {
			r.tell("finding misses: %d of %d cases", len(r.ids), len(r.ids)+len(r.waiting))
		}
		id := r.waiting[0]
		r.waiting = r.waiting[1:]
		trial, err := r.try(ctx, r.best, id)
		if err != nil {
			return err
		}
		if detail = trial.Transcript.Detail; trial.Transcript.Outcome != loop.Error {
			r.ids, r.trials[id] = append(r.ids, id), explain(r.best.cases[id], trial.Transcript)
		}
	}
	if len(r.ids) == 0 {
		return fmt.Errorf("%w: %s", ErrNoTrials, detail)
	}
	return nil
}

func explain(c *dataset.Case, transcript loop.Transcript) propose.Trial {
	trial := propose.Trial{Case: c, Result: grade.Explain(c, transcript), Accepted: transcript.Accepted(), Answer: transcript.Answer}
	for _, step := range transcript.Steps {
		for _, attempt := range step.Attempts[:min(1, len(step.Attempts))] {
			for _, call := range attempt.Calls {
				trial.Issues = append(trial.Issues, call.Issues...)
			}
		}
	}
	return trial
}

// score is 1 for a right trial, and otherwise a little for having few misses, so
// that an edit gets credit for mending one of a call's two faults.
func score(trial propose.Trial) float64 {
	const wholeCall = 10
	if trial.Grade == grade.Right {
		return 1
	}
	faults := 1.0
	for _, miss := range trial.Misses {
		if faults++; miss.Tool == "" || miss.Field == "" {
			faults += wholeCall
		}
	}
	return 0.5 / faults
}

func keyOf(edit record.Edit) string {
	return jsonval.Encode([]string{string(edit.Kind), edit.Tool, edit.Field, edit.After})
}

func (r *race) hasTime() bool { return r.replies.spent < r.deadline }

func (r *race) run(ctx context.Context) error {
	for round := 1; round <= maxRounds && r.hasTime(); round++ {
		trials := make([]propose.Trial, len(r.ids))
		right := 0
		for i, id := range r.ids {
			if trials[i] = r.trials[id]; trials[i].Grade == grade.Right {
				right++
			}
		}
		candidates, err := r.candidates(ctx, trials)
		if err != nil || len(candidates)+len(r.waiting) == 0 {
			return err
		}
		if len(candidates) == 0 {
			// A third of the time that is left goes to more cases, on which every edit gets another chance.
			if err := r.addCases(ctx, r.replies.spent+(r.deadline-r.replies.spent)/3); err != nil {
				return err
			}
			for key := range r.tried {
				r.tried[key] = false
			}
			round--
			continue
		}
		r.tell("round %d: %d of %d right, and %d edits to try", round, right, len(r.ids), len(candidates))
		entries, err := r.heats(ctx, candidates)
		if err == nil {
			err = r.finals(ctx, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *race) candidates(ctx context.Context, trials []propose.Trial) ([]propose.Candidate, error) {
	policy := &r.best.policy
	if r.Policy != "" {
		policy = nil
	}
	var untried []*dataset.Case
	for _, id := range r.waiting {
		untried = append(untried, r.best.cases[id])
	}
	suggested, err := r.suggestions(ctx, trials)
	candidates := slices.DeleteFunc(append(suggested, propose.FromMisses(trials, untried, policy)...), func(c propose.Candidate) bool { return r.tried[keyOf(c.Edit)] })
	return candidates[:min(len(candidates), maxHeats)], err
}

func (r *race) idsWhere(keep func(id string) bool) []string {
	return slices.DeleteFunc(slices.Clone(r.ids), func(id string) bool { return !keep(id) })
}
