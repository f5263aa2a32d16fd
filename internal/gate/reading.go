package gate

import (
	"context"

	"toolmend/internal/chat"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// armState gathers one arm of the new run, while all are read side by side.
type armState struct {
	Arm
	// index is the arm's index in join.arms, for each side. If the baseline has no
	// arm to pair with, the base's index is -1 and pairing is nil.
	index   [2]int
	pairing *pairing
	pins    []Pin
	// regraded sums the cases that were graded again.
	regraded metrics.Totals
}

// readCases goes through both runs once.
func (j *judge) readCases(ctx context.Context) (states []*armState, _ error) {
	j.arms[nextSide] = j.sides[nextSide].Run.Arms()
	for i, arm := range j.arms[nextSide] {
		r := &armState{Arm: arm, index: [2]int{-1, i}}
		if base, paired := j.baseArm(arm); paired {
			r.index[baseSide], r.pairing = len(j.pairings), newPairing(base, arm)
			j.arms[baseSide], j.pairings = append(j.arms[baseSide], base), append(j.pairings, r.pairing)
		}
		states = append(states, r)
	}
	for pair, err := range j.pairs(ctx) {
		for i := 0; err == nil && i < len(states); i++ {
			err = j.readCase(ctx, states[i], pair)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, r := range states {
		j.MustPass = append(j.MustPass, r.pins...)
	}
	return states, nil
}

// baseArm is false if the baseline has no arm to pair with this one.
func (j *judge) baseArm(arm Arm) (Arm, bool) {
	if j.sides[baseSide] == nil {
		return Arm{}, false
	}
	base, next := j.sides[baseSide].Run.Run, j.sides[nextSide].Run.Run
	was, hasModel := counterpart(base, next, arm.Model)
	if _, hasPolicy := policyNamed(base.Policies, arm.Policy); !hasModel || !hasPolicy {
		j.OnlyNew = append(j.OnlyNew, arm)
		return Arm{}, false
	}
	now, _ := record.ModelNamed(next.Models, arm.Model)
	j.warnOfConstraint(was, now)
	return Arm{Model: was.Name, Policy: arm.Policy}, true
}

func (j *judge) warnOfConstraint(was, now chat.ModelConfig) {
	if now.Constrained != was.Constrained {
		j.warn("%s is constrained by its server in one run only, so its validity is high by construction there "+
			"and says nothing of the model: go by the right rate", now.Name)
	}
}

func (j *judge) readCase(ctx context.Context, r *armState, pair casePair) error {
	base, next := pair.counts(baseSide, r.index[baseSide]), pair.counts(nextSide, r.index[nextSide])
	switch {
	case base == nil && next == nil:
		return nil
	case next == nil && pair.rows[baseSide].MustPass && j.sides[nextSide].Run.Status == record.Complete:
		j.warn("the must_pass case %s of the baseline is not in the run", pair.CaseID)
	case next != nil && pair.rows[nextSide].MustPass:
		pin, err := j.judgePin(ctx, pair, r.Arm, base, next)
		if err != nil {
			return err
		}
		r.pins = append(r.pins, pin)
	}
	if next != nil && pair.regraded[nextSide] != nil {
		r.regraded.AddCase(tallyOf(ofArm(pair.regraded[nextSide], r.Arm)))
	}
	if r.pairing == nil {
		return nil
	}
	j.edits.observe(pair, base != nil, next != nil)
	return j.addPaired(ctx, pair, r.index, r.pairing.add)
}
