package grade_test

import (
	"testing"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

func TestOnlyATrialThatWasStillCallingRanOutOfSteps(t *testing.T) {
	// An agent may fall back or crash after the model's closing words.
	for want, closing := range []loop.Attempt{{Text: "Done."}, {Calls: make([]repair.Call, 1)}} {
		tally := grade.Tally(&dataset.Case{}, loop.Transcript{Outcome: loop.Fallback, Closing: &closing}, grade.Result{})
		if got := tally.Flags[grade.OutOfSteps]; got != want {
			t.Errorf("after %+v, %d trials ran out of steps", closing, got)
		}
	}
}
