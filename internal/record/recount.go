package record

import (
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// Pruned reports whether the transcript was dropped. Every other trial has a
// step, unless it was cut off.
func (t *Trial) Pruned() bool {
	return len(t.Transcript.Steps) == 0 && t.Transcript.Closing == nil && t.Transcript.Outcome != loop.Error
}

// Recount gives a trial of an older format today's counts and misses, and keeps
// its grade. Rule is its run's GradingRule. Without a transcript or a case, it
// adds only what follows from the old counts.
func (t *Trial) Recount(c *dataset.Case, rule int) {
	if c != nil && !t.Pruned() {
		result := grade.ExplainAs(rule, c, t.Transcript)
		if result.Grade != t.Grade {
			// These misses would explain another grade than the stored one.
			result.Grade, result.Reason, result.Misses, result.Calls = t.Grade, "", nil, nil
		}
		t.Misses, t.Tally = result.Misses, grade.Tally(c, t.Transcript, result)
		return
	}
	grade.SplitRight(&t.Tally, t.Transcript.Outcome, t.Misses)
	if rule == 0 && t.Transcript.Outcome == loop.Fallback && t.Tally.Fallback.K == 0 {
		t.Tally.Add(metrics.Tally{Flags: map[string]int{grade.OutOfSteps: 1}})
	}
	t.Tally.EachPlace(func(_, _ string, counts *metrics.RateCounts) { counts.InferFailed() })
}
