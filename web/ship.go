package web

import (
	"context"
	"slices"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

// shipAdvice answers which model and policy to ship, and what healing gains.
type shipAdvice struct {
	// pick has the highest right rate, and of several such the fewest tokens.
	pick metrics.Result
	// healing sets the pick against its model under view.NoHealing, if the run has that.
	healing *lead
	// rivals set it against its model's next policy, and against the next model.
	rivals []*lead
}

// lead is the paired test of the pick's right rate against another result's.
type lead struct {
	other metrics.Result
	metrics.Difference
	// evidence is the address of that comparison.
	evidence string
}

func (l lead) clear() bool { return l.Separated() && l.Change > 0 }

// adviseShipping is nil if no trial was graded.
func (s *site) adviseShipping(ctx context.Context, sc scope) (*shipAdvice, error) {
	ranked := slices.DeleteFunc(slices.Clone(sc.results), func(r metrics.Result) bool { return r.Right == nil })
	if len(ranked) == 0 {
		return nil, nil
	}
	pick := ranked[0]
	for _, r := range ranked {
		if r.Right.Value() == pick.Right.Value() && *r.TokensPerTrial < *pick.TokensPerTrial {
			pick = r
		}
	}
	ranked = slices.DeleteFunc(ranked, func(r metrics.Result) bool { return armOf(r) == armOf(pick) })

	var healing, policy, model *lead
	against := func(found **lead, wanted func(metrics.Result) bool) func() error {
		return func() (err error) {
			if i := slices.IndexFunc(ranked, wanted); i >= 0 {
				*found, err = s.leadOver(ctx, sc, pick, ranked[i])
			}
			return err
		}
	}
	err := together(
		against(&healing, func(r metrics.Result) bool { return r.Model == pick.Model && r.Policy == view.NoHealing }),
		against(&policy, func(r metrics.Result) bool { return r.Model == pick.Model && r.Policy != view.NoHealing }),
		against(&model, func(r metrics.Result) bool { return r.Model != pick.Model }),
	)
	return &shipAdvice{pick, healing, slices.DeleteFunc([]*lead{policy, model}, func(l *lead) bool { return l == nil })}, err
}

// leadOver is nil if the two have no graded case in common.
func (s *site) leadOver(ctx context.Context, sc scope, pick, other metrics.Result) (*lead, error) {
	comparison, err := s.pairRows(ctx, sc.run, armOf(other), sc.run, armOf(pick), gate.Options{Kind: sc.kind})
	right := comparison.Rate(metrics.Right)
	if right == nil || err != nil {
		return nil, err
	}
	return &lead{other, right.Difference, sc.pinned().at("/compare", "by", byRows,
		"base_model", other.Model, "base_policy", other.Policy, "model", pick.Model, "policy", pick.Policy)}, nil
}

// timeAgainst is the pick's model time as a multiple of another result's, or 0 if that is not known.
func (a shipAdvice) timeAgainst(other metrics.Result) float64 {
	if *other.LatencyMSPerTrial == 0 {
		return 0
	}
	return *a.pick.LatencyMSPerTrial / *other.LatencyMSPerTrial
}

func armOf(result metrics.Result) gate.Arm {
	return gate.Arm{Model: result.Model, Policy: result.Policy}
}
