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
	headline, missing := limitedRates(l, r)
	check := LimitCheck{Limit: l, Status: Pass, Value: l.Rate.InHeadline(headline)}
	switch value := check.Value.Value(); {
	case missing != "":
		check.Status, check.Reason = Inconclusive, missing
	case check.Value == nil && l.Rate == metrics.Correction && headline.Fallback != nil:
		check.Reason = "no call needed correcting"
	case check.Value == nil:
		check.Status, check.Reason = Inconclusive, "nothing counted towards that rate"
	case l.Min != nil && value < *l.Min, l.Max != nil && value > *l.Max:
		check.Status = Fail
	}
	return check
}

// limitedRates finds the rates that the limit is about, or says what is missing.
func limitedRates(l config.Limit, r metrics.Result) (_ metrics.Headline, missing string) {
	if l.Tool == "" {
		return r.Headline, ""
	}
	tool := slices.IndexFunc(r.Tools, func(t metrics.ToolResult) bool { return t.Tool == l.Tool })
	field := slices.IndexFunc(r.Fields, func(f metrics.FieldResult) bool { return f.Tool == l.Tool && f.Field == l.Field })
	switch {
	case tool < 0:
		return metrics.Headline{}, "no such tool was called"
	case l.Field == "":
		return metrics.Headline{CallRates: r.Tools[tool].CallRates}, ""
	case field < 0:
		return metrics.Headline{}, "no such field was sent"
	default:
		return metrics.Headline{CallRates: r.Fields[field].CallRates}, ""
	}
}
