package view

import (
	"cmp"
	"math"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/metrics"
)

// NoHealing is the policy that healing is measured against.
const NoHealing = "none"

// Board is the results of one run, ranked.
type Board struct {
	Results []metrics.Result
	Link    Linker
}

// rank is that of a row. Equal right rates share one, and an absent rate has none.
func (b Board) rank(row int) string {
	if b.Results[row].Right == nil {
		return Absent
	}
	value := b.Results[row].Right.Value()
	return Count(1 + slices.IndexFunc(b.Results, func(r metrics.Result) bool { return r.Right.Value() == value }))
}

// BestPolicies keeps the first row of each model.
func (b Board) BestPolicies() Board {
	best := Board{Link: b.Link}
	for _, result := range b.Results {
		if !slices.ContainsFunc(best.Results, func(r metrics.Result) bool { return r.Model == result.Model }) {
			best.Results = append(best.Results, result)
		}
	}
	return best
}

// OfModel keeps the rows of one model.
func (b Board) OfModel(model string) Board {
	b.Results = slices.DeleteFunc(slices.Clone(b.Results), func(r metrics.Result) bool { return r.Model != model })
	return b
}

// Rates lists the rates to show at a level: those that the gate tests, and
// others where any result has them. Failed calls are shown as a count instead.
func (b Board) Rates(level metrics.Level) []metrics.Measure {
	return metrics.Measures(func(info metrics.RateInfo) bool {
		present := slices.ContainsFunc(b.Results, func(r metrics.Result) bool { return info.Key.InHeadline(r.Headline) != nil })
		return info.Levels&level != 0 && info.Key != metrics.Failed && (info.GateRank > 0 || present)
	})
}

// summaryRows picks what Summary shows of one model's policies: the best two,
// no healing, and the one in focus.
func (b Board) summaryRows(focus metrics.Result) (rows []metrics.Result) {
	for i, r := range b.Results {
		if i < 2 || len(b.Results) <= 4 || r.Policy == NoHealing || r.Model == focus.Model && r.Policy == focus.Policy {
			rows = append(rows, r)
		}
	}
	return rows
}

// changesValidity reports whether a policy changes its model's validity, as revealing constraints can.
// Smaller differences come from the later steps of a run-through, and are ignored.
func changesValidity(r, plain metrics.Result) bool {
	return math.Abs(r.Validity.Value()-plain.Validity.Value()) >= 0.05
}

// PlaceRates is one tool or field under one model and policy.
type PlaceRates struct {
	Target
	metrics.CallRates
}

// recordedFailures are those of replay cases, which are not the model's and so not in its validity.
func (f PlaceRates) recordedFailures() int {
	if f.Validity == nil {
		return f.Failures()
	}
	return f.Failures() - (f.Validity.N - f.Validity.K)
}

// wrong counts the calls that were not right there.
func wrong(rates metrics.CallRates) int {
	if rates.Right == nil {
		return 0
	}
	return rates.Right.N - rates.Right.K
}

// WrongOrFailed is what tools and fields are ranked by: their wrong calls and their failed ones.
func WrongOrFailed(rates metrics.CallRates) int { return wrong(rates) + rates.Failures() }

// WorstFields ranks fields by a count, such as WrongOrFailed, and leaves out those
// with none. Calls that named no tool have no fields, so their row competes too.
func (b Board) WorstFields(limit int, count func(metrics.CallRates) int) []PlaceRates {
	var rows []PlaceRates
	for _, result := range b.Results {
		for _, field := range result.Fields {
			rows = append(rows, PlaceRates{TargetOf(result).At(field.Tool, field.Field), field.CallRates})
		}
		for _, tool := range result.Tools {
			if tool.Tool == chat.UnknownTool {
				rows = append(rows, PlaceRates{TargetOf(result).At(tool.Tool, ""), tool.CallRates})
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(row PlaceRates) bool { return count(row.CallRates) == 0 })
	slices.SortStableFunc(rows, func(a, b PlaceRates) int { return count(b.CallRates) - count(a.CallRates) })
	return rows[:min(limit, len(rows))]
}

func (b Board) worstTools(limit int) []PlaceRates {
	var rows []PlaceRates
	for _, result := range b.Results {
		for _, tool := range result.Tools {
			rows = append(rows, PlaceRates{TargetOf(result).At(tool.Tool, ""), tool.CallRates})
		}
	}
	// A call that fails for good is among a tool's wrong ones already.
	slices.SortStableFunc(rows, func(a, b PlaceRates) int {
		return cmp.Or(wrong(b.CallRates)-wrong(a.CallRates), b.Failures()-a.Failures())
	})
	return rows[:min(limit, len(rows))]
}
