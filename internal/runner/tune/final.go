package tune

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/grade"
	"toolmend/internal/record"
)

const (
	// maxFinals bounds the edits of one round that get a final alone.
	maxFinals = 3
	// minLead is the fewest cases that edits must help, since any change of wording flips one or two.
	minLead = 2
)

// finals tries teams, the most promising first, and adopts the first that beats the best so far.
func (r *race) finals(ctx context.Context, entries []entry) error {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.gain, a.gain) })
	var teams [][]entry
	if team := compatible(entries); len(team) > 1 {
		teams = append(teams, team)
	}
	for _, single := range entries[:min(len(entries), maxFinals)] {
		teams = append(teams, []entry{single})
	}
	gainOf := func(team []entry) (gain float64) {
		for _, e := range team {
			gain += e.gain
		}
		return gain
	}
	slices.SortStableFunc(teams, func(a, b []entry) int { return cmp.Compare(gainOf(b), gainOf(a)) })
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
		if 2*len(fresh) > len(e.Misses) && !clashes && !e.StandsAlone() {
			team, covered = append(team, e), append(covered, fresh...)
		}
	}
	return team
}

// standing is how a team of edits has done so far in its final.
type standing struct {
	// fixed and helped count the missed cases that became right, and that came nearer to it.
	// Those that the edits quote are left out.
	fixed, helped, broken int
	// change is the rise of the summed scores.
	change float64
	// missesPerTried is how many missed cases each one that is not quoted stands for.
	missesPerTried float64
}

// wins can only turn false as more cases that were right are run.
func (s standing) wins() bool {
	if s.broken == 0 {
		return s.helped >= minLead && s.change > tiny
	}
	return s.fixed >= minLead && float64(s.fixed)*s.missesPerTried-float64(s.broken) >= minLead
}

// final runs a team of edits on every search case, or on as many as there is time for.
// The missed cases go first, so that a team which cannot win any more stops early.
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
	wasRight := func(id string) bool { return r.trials[id].Grade == grade.Right }
	missed := r.idsWhere(func(id string) bool { return !wasRight(id) })
	unquoted := r.idsWhere(func(id string) bool { return !wasRight(id) && !slices.Contains(quoted, id) })
	trials := maps.Clone(r.trials)
	s := standing{missesPerTried: float64(len(missed)) / float64(max(1, len(unquoted)))}
	ran := 0
	for _, id := range slices.Concat(missed, r.idsWhere(wasRight)) {
		if !r.hasTime() || ran >= len(missed) && !s.wins() {
			break
		} else if ran%progressEvery == 0 {
			r.tell("final of %s: %d of %d cases", english.Plural(len(edits), "edit", ""), ran, len(r.ids))
		}
		trial, err := r.try(ctx, v, id)
		if err != nil {
			return false, err
		}
		trials[id], ran = explain(v.cases[id], trial.Transcript), ran+1
		switch step := score(trials[id]) - score(r.trials[id]); {
		case step < 0 && wasRight(id) && v.cases[id].MustPass:
			r.tell("dropped: it breaks %s", id)
			return false, nil
		case step < 0 && wasRight(id):
			s.broken++
		case step < 0:
			s.change += step
		case step > 0 && !slices.Contains(quoted, id):
			if s.change, s.helped = s.change+step, s.helped+1; trial.Grade == grade.Right {
				s.fixed++
			}
		}
	}
	// Where time ran out, the right cases that were run stand for the rest.
	if right := len(r.ids) - len(missed); ran < len(r.ids) && s.wins() {
		if tried := max(0, ran-len(missed)); tried >= min(right, heatCases) {
			s.broken = s.broken * right / max(1, tried)
		} else {
			r.tell("dropped: there is no time to see what it breaks")
			return false, nil
		}
	}
	if won = s.wins(); won {
		r.best, r.trials = v, trials
	}
	r.tell("%s: %d fixed, %d broken", map[bool]string{true: "kept", false: "dropped"}[won], s.fixed, s.broken)
	return won, nil
}
