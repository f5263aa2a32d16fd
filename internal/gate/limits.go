package gate

import (
	"slices"

	"toolmend/internal/config"
	"toolmend/internal/metrics"
)

// LimitCheck is one limit applied to one arm. Its Status is Inconclusive where
// there was nothing to apply it to, so that a typo cannot pass for ever.
type LimitCheck struct {
	// Limit has the model and policy of the arm filled in, if any matched.
	Limit  config.Limit  `json:"limit"`
	Status Status        `json:"status"`
	Value  *metrics.Rate `json:"value"`
	// Reason says why there is no Value.
	Reason string `json:"reason,omitempty"`
}

func checkLimits(limits []config.Limit, results []metrics.Result) []LimitCheck {
	checks := []LimitCheck{}
	for _, limit := range limits {
		matched := false
		for _, r := range results {
			if (limit.Model == "" || limit.Model == r.Model) && (limit.Policy == "" || limit.Policy == r.Policy) {
				checks, matched = append(checks, applyLimit(limit, r)), true
			}
		}
		if !matched {
			checks = append(checks, LimitCheck{Limit: limit, Status: Inconclusive, Reason: "the run has no such model and policy"})
		}
	}
	return checks
}

func applyLimit(l config.Limit, r metrics.Result) LimitCheck {
	l.Model, l.Policy = r.Model, r.Policy
	check := LimitCheck{Limit: l, Status: Pass, Value: l.Rate.InResult(&r, l.Tool, l.Field)}
	if toolRight := metrics.Right.InResult(&r, l.Tool, ""); check.Value == nil && l.Rate == metrics.Right && toolRight != nil && toolRight.K == 0 {
		// No field is judged if no call gets through to its tool, which must not pass for a typo.
		check.Value = toolRight
	}
	switch value := check.Value.Value(); {
	case check.Value != nil:
		if l.Min != nil && value < *l.Min || l.Max != nil && value > *l.Max {
			check.Status = Fail
		}
	case l.Rate == metrics.Correction && metrics.Fallback.InResult(&r, l.Tool, l.Field) != nil:
		check.Reason = "no call needed correcting"
	case l.Tool != "" && !slices.ContainsFunc(r.Tools, func(t metrics.ToolResult) bool { return t.Tool == l.Tool }):
		check.Status, check.Reason = Inconclusive, "no such tool was called or expected"
	case l.Field != "" && !slices.ContainsFunc(r.Fields, func(f metrics.FieldResult) bool { return f.Tool == l.Tool && f.Field == l.Field }):
		check.Status, check.Reason = Inconclusive, "no such field was sent or expected"
	default:
		check.Status, check.Reason = Inconclusive, "nothing counted towards that rate"
	}
	return check
}
