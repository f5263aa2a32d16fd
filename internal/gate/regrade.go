package gate

import (
	"context"
	"slices"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/record"
)

// regradeIfNeeded grades a case again wherever the stored grades follow an older rule,
// or an expectation that the new run has corrected. Neither a new rule nor a
// fixed label can then move a rate between the sides.
func (j *join) regradeIfNeeded(ctx context.Context, pair *casePair) (err error) {
	base, next := pair.rows[baseSide], pair.rows[nextSide]
	if next == nil {
		return nil
	}
	stale := [2]bool{base != nil && j.oldRule(baseSide), j.oldRule(nextSide)}
	if !stale[baseSide] && !stale[nextSide] && (base == nil || base.CaseHash == next.CaseHash) {
		return nil
	}
	for side, row := range pair.rows {
		if row != nil && err == nil {
			pair.cases[side], err = j.sides[side].storedCase(ctx, pair.CaseID)
		}
	}
	if err != nil {
		return err
	}
	gradeBy, relabeled := pair.cases, false
	if base != nil {
		gradeBy[baseSide], _ = record.Relabel(pair.cases[baseSide], pair.cases[nextSide])
		relabeled = !record.SameExpectation(gradeBy[baseSide], pair.cases[baseSide])
	}
	stale[baseSide] = stale[baseSide] || relabeled

	var regraded [2][]record.Trial
	for side, s := range j.sides {
		if !stale[side] {
			continue
		}
		if regraded[side], err = s.Store.CaseTrials(ctx, s.Run.ID, pair.Suite, pair.Case, ""); err != nil {
			return err
		}
		if slices.ContainsFunc(regraded[side], pruned) {
			otherRule := base != nil && j.sides[baseSide].Run.GradingRule != j.sides[nextSide].Run.GradingRule
			j.gradedDifferently = j.gradedDifferently || relabeled || otherRule && gradeBy[baseSide].Expectation() != nil
			return nil
		}
	}
	for side := range regraded {
		if stale[side] {
			j.replaceGrades(pair, side, regraded[side], gradeBy[side])
		}
	}
	return nil
}

func (j *join) oldRule(side int) bool { return j.sides[side].Run.GradingRule != grade.Rule }

func (j *join) replaceGrades(pair *casePair, side int, trials []record.Trial, c *dataset.Case) {
	for i := range trials {
		trials[i].GradeBy(c)
	}
	pair.regraded[side] = trials
	for i, arm := range j.arms[side] {
		if pair.rows[side].Arms[i] != nil {
			pair.rows[side].Arms[i] = new(sum(ofArm(trials, arm)))
		}
	}
	if j.regraded == nil {
		j.regraded = map[CaseID]bool{}
	}
	j.regraded[pair.CaseID] = true
}

// transcripts returns one arm's trials of a case in full, with the grades that were paired.
func (j *join) transcripts(ctx context.Context, id CaseID, side int, arm Arm) ([]record.Trial, error) {
	s := j.sides[side]
	trials, err := s.Store.RepeatsInFull(ctx, s.Run.ID, id.Suite, id.Case, arm)
	if err != nil || !j.regraded[id] || slices.ContainsFunc(trials, pruned) {
		return trials, err
	}
	own, err := s.storedCase(ctx, id)
	if err != nil {
		return nil, err
	}
	today, err := j.sides[nextSide].storedCase(ctx, id)
	if err != nil {
		return nil, err
	}
	own, _ = record.Relabel(own, today)
	for i := range trials {
		trials[i].GradeBy(own)
	}
	return trials, nil
}

func (s *Side) storedCase(ctx context.Context, id CaseID) (*dataset.Case, error) {
	return s.Store.Case(ctx, s.Run.ID, id.Suite, id.Case)
}

func pruned(t record.Trial) bool { return t.Pruned() }
