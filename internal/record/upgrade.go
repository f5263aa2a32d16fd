package record

import (
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
)

// Pruned reports whether the transcript was dropped. Every other trial has a
// step, unless it was cut off.
func (t *Trial) Pruned() bool {
	return len(t.Transcript.Steps) == 0 && t.Transcript.Closing == nil && t.Transcript.Outcome != loop.Error
}

// UpgradeFormat1 adds what format 1 did not count. The grade stays as it was.
func (t *Trial) UpgradeFormat1(c *dataset.Case) {
	if !t.Pruned() {
		t.Tally = grade.Tally(c, t.Transcript, t.Grade)
		return
	}
	t.Tally.InferFailed()
	for _, tool := range t.Tally.Tools {
		tool.InferFailed()
		for name, field := range tool.Fields {
			field.InferFailed()
			tool.Fields[name] = field
		}
	}
}
