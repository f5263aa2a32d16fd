package view

import (
	"fmt"

	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// Letters and signs carry the meaning for those who cannot tell the colours apart.
var (
	outcomeLetters = map[loop.Outcome]string{
		loop.Valid: "V", loop.Revised: "Rv", loop.Repaired: "R", loop.Healed: "H", loop.Escalated: "E", loop.Rescued: "Rs",
		loop.NoCall: "N", loop.Asked: "A", loop.Dropped: "D", loop.Fallback: "F", loop.Error: "!",
		"no_retry_seen": "?", // Only production has this one.
	}
	gradeSigns = map[grade.Grade]string{grade.Right: "✓", grade.Invented: "!", grade.Wrong: "✕"}
	gradeTones = map[grade.Grade]string{grade.Right: "good", grade.Invented: "warn", grade.Wrong: "bad"}
)

// segment is one outcome's part of a stacked bar.
type segment struct {
	outcome      loop.Outcome
	start, share float64
	title        string
}

func segments(result metrics.Result) []segment {
	var stack []segment
	start := 0.0
	for _, outcome := range loop.Outcomes {
		if n := result.Outcomes[string(outcome)]; n > 0 {
			share := float64(n) / float64(result.Trials)
			title := fmt.Sprintf("%s: %d of %d trials (%s)", Words(outcome), n, result.Trials, Percent(share))
			stack = append(stack, segment{outcome, start, share, title})
			start += share
		}
	}
	return stack
}

func occurs(outcome loop.Outcome, results []metrics.Result) bool {
	for _, result := range results {
		if result.Outcomes[string(outcome)] > 0 {
			return true
		}
	}
	return false
}
