package gate

import (
	"context"

	"toolmend/internal/config"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// Row is one arm of a run.
type Row struct {
	Side
	Arm
}

func joinRows(base, next Row, kind record.CaseKind) *join {
	return &join{sides: [2]*Side{&base.Side, &next.Side}, arms: [2][]Arm{{base.Arm}, {next.Arm}}, kind: kind}
}

// Compare pairs two rows, of one run or of two, and reads no other. Its tests
// are corrected for the number of rates.
func Compare(ctx context.Context, base, next Row, options Options) (Comparison, error) {
	j := newJudge(joinRows(base, next, options.Kind), config.DefaultAlpha, options)
	if err := j.compareRows(ctx, base.Arm, next.Arm); err != nil {
		return Comparison{}, err
	}
	return j.Comparisons[0], nil
}

// JudgeRows is Compare with a verdict: it fails if next is worse than base beyond
// noise. must_pass cases and limits, which concern whole runs, have no part in it.
func JudgeRows(ctx context.Context, base, next Row, options Options) (Verdict, error) {
	j := newJudge(joinRows(base, next, options.Kind), config.DefaultAlpha, options)
	j.Baseline = baselineOf(base.Run)
	j.checkProgress("the run", next.Run)
	if !j.withinOneRun() {
		j.checkProgress("the baseline", base.Run)
	}
	if err := j.compareRows(ctx, base.Arm, next.Arm); err != nil {
		return Verdict{}, err
	}
	if j.Comparisons[0].Cases == 0 {
		j.obstacle("the two have no finished case in common")
	}
	changes := changeList{}
	was, _ := record.ModelNamed(base.Run.Models, base.Model)
	now, _ := record.ModelNamed(next.Run.Models, next.Model)
	changes.noteModel(was, now)
	changes.note("policy", "", base.Policy, next.Policy)
	j.Changes = changes
	j.warnOfConstraint(was, now)
	if j.conclude(j.obstacles); j.Adopt {
		j.Adopt, j.Summary = false, "better beyond noise: "+firstOf(j.moves(Better, j.Comparisons))
	}
	return j.Verdict, nil
}

func (j *judge) compareRows(ctx context.Context, base, next Arm) error {
	p := newPairing(base, next)
	for pair, err := range j.pairs(ctx) {
		if err == nil {
			err = j.addPaired(ctx, pair, [2]int{}, p.add)
		}
		if err != nil {
			return err
		}
	}
	return j.testPairings(ctx, []*pairing{p})
}

// CompareRight gives Compare's difference in the right rate between next and each
// of several arms of its own run, in one pass. It leaves out an arm that shares
// no graded case with next.
func CompareRight(ctx context.Context, next Row, bases []Arm, kind record.CaseKind) (map[Arm]metrics.Difference, error) {
	if len(bases) == 0 {
		return nil, nil
	}
	j := &join{sides: [2]*Side{&next.Side, &next.Side}, arms: [2][]Arm{bases, {next.Arm}}, kind: kind}
	rights := make([]metrics.Paired, len(bases))
	for pair, err := range j.pairs(ctx) {
		for i := 0; err == nil && i < len(bases); i++ {
			err = j.addPaired(ctx, pair, [2]int{i, 0}, func(_ CaseID, before, after *metrics.CaseCounts) { rights[i].Add(before.Right, after.Right) })
		}
		if err != nil {
			return nil, err
		}
	}
	differences := map[Arm]metrics.Difference{}
	for i, base := range bases {
		if difference, both := rights[i].Difference(); both {
			differences[base] = difference
		}
	}
	return differences, nil
}

// CountedTrial is a trial, and what it adds to a paired rate.
type CountedTrial struct {
	record.TrialKey
	metrics.Count
}

// PairedTrials lists the trials behind one rate of Compare: the base's, and the new side's.
func PairedTrials(ctx context.Context, base, next Row, kind record.CaseKind, rate metrics.Measure) (behind [2][]CountedTrial, _ error) {
	j := joinRows(base, next, kind)
	for pair, err := range j.pairs(ctx) {
		var trials [2][]record.Trial
		if err == nil {
			trials, err = j.pairedTrials(ctx, pair, base.Arm, next.Arm)
		}
		if err != nil {
			return behind, err
		}
		totals := [2]metrics.CaseCounts{sum(trials[baseSide]), sum(trials[nextSide])}
		dropOneSidedRates(&totals[baseSide], &totals[nextSide])
		for side := range trials {
			for _, trial := range trials[side] {
				if count := rate.InCase(new(trial.Tally.Counts())); count.N > 0 && rate.InCase(&totals[side]).N > 0 {
					behind[side] = append(behind[side], CountedTrial{trial.TrialKey, count})
				}
			}
		}
	}
	return behind, nil
}
