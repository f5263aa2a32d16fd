package tune

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"toolmend/internal/grade"
	"toolmend/internal/record"
	"toolmend/internal/runner/tune/propose"
)

const (
	// A heat tries an edit on heatCases of its misses, and as many cases that were right.
	// The edit is out if it helps none of the first earlyOut.
	heatCases, earlyOut = 6, 4
	// shownWidth is how much of an edit a line of progress shows.
	shownWidth = 50
)

// entry is a candidate that won its heat.
type entry struct {
	propose.Candidate
	// gain is the estimated rise of the summed scores.
	gain float64
}

// heats leaves time for a final, and returns the winners.
func (r *race) heats(ctx context.Context, candidates []propose.Candidate) (entries []entry, _ error) {
	finalTime := min(r.trialTime*time.Duration(len(r.ids))*5/4, (r.deadline-r.replies.spent)*2/3)
	for _, candidate := range candidates {
		if !r.hasTime() || len(entries) > 0 && r.replies.spent+finalTime > r.deadline {
			break
		}
		gain, err := r.heat(ctx, candidate)
		if err != nil {
			return nil, err
		}
		verdict := "dropped"
		if r.tried[keyOf(candidate.Edit)] = gain <= 0; gain > 0 {
			entries, verdict = append(entries, entry{candidate, gain}), fmt.Sprintf("may gain %.1f cases", gain)
		}
		added := strings.TrimLeft(strings.TrimPrefix(candidate.After, candidate.Before), ". ")
		r.tell("%s, for %d of the misses, %q: %s", candidate.Target(), len(candidate.Misses), runewidth.Truncate(added, shownWidth, "…"), verdict)
	}
	return entries, nil
}

// heat estimates an edit's gain: what it mends among its misses, less what it
// breaks among the right cases that it bears on.
func (r *race) heat(ctx context.Context, candidate propose.Candidate) (gain float64, _ error) {
	v, err := r.best.with(candidate.Edit)
	if err != nil {
		return 0, nil //nolint:nilerr // An edit that cannot be written is out.
	}
	missed := r.idsWhere(func(id string) bool {
		return slices.ContainsFunc(candidate.Misses, func(miss record.CaseMiss) bool { return miss.Case == id })
	})
	related := r.idsWhere(func(id string) bool {
		trial := r.trials[id]
		return trial.Grade == grade.Right && (candidate.Field == "" || candidate.Kind == record.EditPolicy ||
			slices.ContainsFunc(trial.Calls, func(call grade.ExpectedResult) bool { return call.Tool == candidate.Tool }))
	})
	// Any change of wording flips a case now and then, so the first that breaks stands only for itself.
	broken := 0
	for _, ids := range [][]string{missed, related} {
		sample := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(candidate.Quoted, id) })
		sample = sample[:min(len(sample), heatCases)]
		for i, id := range sample {
			if i == earlyOut && gain < tiny {
				return 0, nil
			}
			trial, err := r.try(ctx, v, id)
			if err != nil {
				return 0, err
			}
			step, weight := score(explain(v.cases[id], trial.Transcript))-score(r.trials[id]), float64(len(ids))/float64(len(sample))
			if step < 0 && r.trials[id].Grade == grade.Right {
				if broken++; broken == 1 {
					weight = 1
				}
			}
			gain += step * weight
		}
		if gain < tiny {
			return 0, nil
		}
	}
	// Rounding keeps equal gains equal, so that the simpler edit stays ahead.
	return math.Round(gain/tiny) * tiny, nil
}
