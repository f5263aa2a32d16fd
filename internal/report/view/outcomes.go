package view

import (
	"fmt"
	"slices"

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

// The three parts of an outcome's trials. Each is also a class of the stylesheet.
const (
	rightPart    = "right"
	wrongPart    = "wrong"
	ungradedPart = "ungraded"
)

// segment is a part of a stacked bar: the trials of one outcome that were right, not right or not graded.
type segment struct {
	outcome      loop.Outcome
	part         string
	trials       int
	start, share float64
	target       Target
}

func (s segment) title() string {
	words := map[string]string{rightPart: "right", wrongPart: "not right", ungradedPart: "not graded"}
	return fmt.Sprintf("%s: %s, %s", Plural(s.trials, "trial"), Words(s.outcome), words[s.part])
}

// segments lays out these parts of a result's outcomes, on a bar whose length is whole trials.
func segments(result metrics.Result, whole int, parts ...string) (stack []segment) {
	start := 0.0
	for _, part := range parts {
		for _, outcome := range loop.Outcomes {
			graded := result.RightByOutcome[string(outcome)]
			s := segment{outcome: outcome, part: part, start: start, target: TargetOf(result).Where("outcome", string(outcome))}
			switch {
			case part == rightPart:
				s.trials, s.target = graded.K, s.target.Where("grade", string(grade.Right))
			case part == wrongPart:
				s.trials, s.target = graded.N-graded.K, s.target.Of(metrics.Right).Where("part", "misses")
			case outcome == loop.Error:
				s.trials = result.Errors()
			default:
				s.trials, s.target = result.Outcomes[string(outcome)]-graded.N, s.target.Where("grade", string(grade.Ungraded))
			}
			if s.trials > 0 {
				s.share = float64(s.trials) / float64(whole)
				stack, start = append(stack, s), start+s.share
			}
		}
	}
	return stack
}

func occurs(outcome loop.Outcome, results []metrics.Result) bool {
	return slices.ContainsFunc(results, func(r metrics.Result) bool { return r.Outcomes[string(outcome)] > 0 })
}
