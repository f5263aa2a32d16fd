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
	// runnersUp set it against its model's next policy, and against the next model.
	runnersUp []*lead
}

// lead is the paired test of the pick's right rate against another result's.
type lead struct {
	other metrics.Result
	metrics.Difference
	// comparison is the address of that comparison.
	comparison string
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

	var others []metrics.Result
	var arms []gate.Arm
	for _, wanted := range []func(metrics.Result) bool{
		func(r metrics.Result) bool { return r.Model == pick.Model && r.Policy == view.NoHealing },
		func(r metrics.Result) bool { return r.Model == pick.Model && r.Policy != view.NoHealing },
		func(r metrics.Result) bool { return r.Model != pick.Model },
	} {
		if i := slices.IndexFunc(ranked, wanted); i >= 0 {
			others, arms = append(others, ranked[i]), append(arms, armOf(ranked[i]))
		}
	}
	differences, err := s.pairRightRates(ctx, s.row(sc.run, armOf(pick)), arms, sc.kind)
	advice := &shipAdvice{pick: pick}
	for _, other := range others {
		difference, paired := differences[armOf(other)]
		if !paired {
			continue
		}
		found := &lead{other, difference, sc.runQuery().at("/compare", "by", byRows,
			"base_model", other.Model, "base_policy", other.Policy, "model", pick.Model, "policy", pick.Policy)}
		if other.Model == pick.Model && other.Policy == view.NoHealing {
			advice.healing = found
		} else {
			advice.runnersUp = append(advice.runnersUp, found)
		}
	}
	return advice, err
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
