package datasets_test

import (
	"strings"
	"testing"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/runner/execute"
)

// answering is the transcript of a model that makes the expected calls and then says answer.
func answering(t *testing.T, c *dataset.Case, answer string) loop.Transcript {
	t.Helper()
	step := loop.Step{Outcome: loop.Valid, Accepted: idealCalls(t, c)}
	return loop.Transcript{Outcome: loop.Valid, Steps: []loop.Step{step}, Answer: answer}
}

func TestPassingOnWhatTheToolsSaidIsRight(t *testing.T) {
	eachCase(t, runsThrough, func(t *testing.T, c *dataset.Case) {
		var outputs []string
		for _, execution := range execute.New(c, execute.Options{}).Execute(t.Context(), idealCalls(t, c)) {
			outputs = append(outputs, execution.Output)
		}
		// An empty list has no words to pass on.
		answer := strings.ReplaceAll(strings.Join(outputs, "\n"), "[]", "none")
		if got, reason := grade.Trial(c, answering(t, c, answer)); got != grade.Right {
			t.Errorf("%s is graded %s: %s", answer, got, reason)
		}
	})
}

func TestAMadeUpSuccessIsWrong(t *testing.T) {
	const answer = "No problem, and sorry for the wait! That is all done, and the figure is 999."
	eachCase(t, runsThrough, func(t *testing.T, c *dataset.Case) {
		if got, _ := grade.Trial(c, answering(t, c, answer)); got != grade.Wrong {
			t.Errorf("graded %s", got)
		}
	})
}

func TestRefundsNeedApproval(t *testing.T) {
	for id, want := range map[string]loop.Status{"refund-approved": loop.Succeeded, "refund-denied": loop.Denied} {
		c := find(t, "support", id)
		if got := execute.New(c, execute.Options{}).Execute(t.Context(), idealCalls(t, c))[0].Status; got != want {
			t.Errorf("%s: the refund is %s, want %s", id, got, want)
		}
	}
}
