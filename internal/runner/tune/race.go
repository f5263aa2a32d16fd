package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/runner/tune/propose"
)

const (
	maxRounds = 8
	// A heat tries an edit on heatCases of its misses, and as many cases that were right.
	// The edit is out if it helps none of the first earlyOut.
	heatCases, earlyOut = 6, 4
	// maxHeats bounds the heats of one round, and maxFinals the edits that get a final alone.
	maxHeats, maxFinals = 16, 3
	// An edit that has broken maxDeficit more cases than it has fixed loses its final.
	maxDeficit = 3
	// A line of progress comes every progressEvery cases, and shows shownWidth of an edit.
	progressEvery, shownWidth = 10, 50
	// minLead is the fewest cases that edits must help, since any change of wording flips one or two.
	minLead = 2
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
	trial := propose.Trial{Case: c, Result: grade.Explain(c, transcript), Accepted: transcript.Accepted()}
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

// entry is a candidate that won its heat.
type entry struct {
	propose.Candidate
	// gain is the estimated rise of the summed scores.
	gain float64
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

// heats leaves time for a final, and returns the winners, the most promising first.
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
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.gain, a.gain) })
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
			gain += (score(explain(v.cases[id], trial.Transcript)) - score(r.trials[id])) * float64(len(ids)) / float64(len(sample))
		}
		if gain < tiny {
			return 0, nil
		}
	}
	// Rounding keeps equal gains equal, so that the simpler edit stays ahead.
	return math.Round(gain/tiny) * tiny, nil
}

func (r *race) idsWhere(keep func(id string) bool) []string {
	return slices.DeleteFunc(slices.Clone(r.ids), func(id string) bool { return !keep(id) })
}

// finals adopts the first of the teams that beats the best so far.
func (r *race) finals(ctx context.Context, entries []entry) error {
	var teams [][]entry
	if team := compatible(entries); len(team) > 1 {
		teams = append(teams, team)
	}
	for _, single := range entries[:min(len(entries), maxFinals)] {
		teams = append(teams, []entry{single})
	}
	for _, team := range teams {
		if won, err := r.final(ctx, team); err != nil || won {
			return err
		}
		if len(team) == 1 {
			r.tried[keyOf(team[0].Edit)] = true
		}
	}
	return nil
}

// compatible picks entries that edit different things, for mostly different misses.
func compatible(entries []entry) (team []entry) {
	var covered []record.CaseMiss
	for _, e := range entries {
		fresh := slices.DeleteFunc(slices.Clone(e.Misses), func(miss record.CaseMiss) bool { return slices.Contains(covered, miss) })
		clashes := e.Kind != record.EditSystemPrompt && slices.ContainsFunc(team, func(other entry) bool { return other.Target() == e.Target() })
		if 2*len(fresh) > len(e.Misses) && !clashes {
			team, covered = append(team, e), append(covered, fresh...)
		}
	}
	return team
}

// final runs a team of edits on every search case, or on as many as there is time for.
func (r *race) final(ctx context.Context, team []entry) (won bool, _ error) {
	var edits []record.Edit
	var quoted []string
	for _, e := range team {
		edits, quoted = append(edits, e.Edit), append(quoted, e.Quoted...)
	}
	v, err := r.best.with(edits...)
	if err != nil {
		return false, nil //nolint:nilerr // Settings may contradict each other.
	}
	trials := maps.Clone(r.trials)
	fixed, broken, helped, change := 0, 0, 0, 0.0
	for i, id := range r.ids {
		if !r.hasTime() {
			break
		} else if i%progressEvery == 0 {
			r.tell("final of %s: %d of %d cases", english.Plural(len(edits), "edit", ""), i, len(r.ids))
		}
		trial, err := r.try(ctx, v, id)
		if err != nil {
			return false, err
		}
		trials[id] = explain(v.cases[id], trial.Transcript)
		step := score(trials[id]) - score(r.trials[id])
		switch wasRight := r.trials[id].Grade == grade.Right; {
		case step > 0 && slices.Contains(quoted, id):
			continue
		case wasRight && step < 0:
			broken++
		case !wasRight && trial.Grade == grade.Right:
			fixed++
		}
		if step > 0 {
			helped++
		}
		if change += step; broken-fixed >= maxDeficit || step < 0 && r.trials[id].Grade == grade.Right && v.cases[id].MustPass {
			r.tell("dropped: it breaks %s", id)
			return false, nil
		}
	}
	if won = change > tiny && (broken == 0 && helped >= minLead || fixed-broken >= minLead); won {
		r.best, r.trials = v, trials
	}
	r.tell("%s: %d fixed, %d broken", map[bool]string{true: "kept", false: "dropped"}[won], fixed, broken)
	return won, nil
}
