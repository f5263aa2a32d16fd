package grade_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/metrics"
)

const refund9000 = `{"calls": [{"name": "refund", "arguments": {"amount": 9000, "to": "B"}}]}`

func attemptOf(line string, doubted ...string) loop.Attempt {
	attempt := loop.Attempt{Reply: chat.Reply{Usage: chat.Usage{PromptTokens: 10, LatencyMS: 5}}}
	for _, sent := range calls(line) {
		call := repair.Call{Sent: sent, Tool: sent.Name, Readable: true, Compared: true}
		for _, field := range doubted {
			call.Doubts = append(call.Doubts, chat.Doubt{Tool: sent.Name, Field: field})
		}
		attempt.Calls = append(attempt.Calls, call)
	}
	return attempt
}

// wantTally takes counts by rate, tool and field.
func wantTally(t *testing.T, expect string, step loop.Step, want map[[3]string]metrics.Count) metrics.Tally {
	t.Helper()
	c, transcript := shopCase(t, expect), loop.Transcript{Steps: []loop.Step{step}, Outcome: step.Outcome, Answer: step.Question}
	tally := grade.Tally(c, transcript, grade.Explain(c, transcript))
	for at, count := range want {
		if got := metrics.Measure(at[0]).InTally(&tally, at[1], at[2]); got != count {
			t.Errorf("%s: %v is %v, want %v", step.Outcome, at, got, count)
		}
	}
	return tally
}

var yes, no, uncounted = metrics.Count{K: 1, N: 1}, metrics.Count{N: 1}, metrics.Count{}

func TestAValidCallWithAWrongValueCountsAgainstItsField(t *testing.T) {
	const sent = `refund {"amount": 90, "to": "B"}`
	got := wantTally(t, refund9000, loop.Step{Outcome: loop.Valid, Attempts: []loop.Attempt{attemptOf(sent)}, Accepted: calls(sent)}, map[[3]string]metrics.Count{
		{"first_attempt_validity", "refund", "amount"}: yes, {"right", "refund"}: no, {"right", "refund", "amount"}: no, {"right", "refund", "to"}: yes,
		{"doubted"}: no, {"doubt_was_miss"}: uncounted,
	})
	if diff := cmp.Diff([]any{got.Losses, got.RightByOutcome}, []any{map[string]int{"wrong_value": 1}, map[string]metrics.Count{"valid": no}}); diff != "" {
		t.Error(diff)
	}
}

func TestAToolThatIsNeverChosenHasARow(t *testing.T) {
	wantTally(t, refund9000, loop.Step{Outcome: loop.Valid, Attempts: []loop.Attempt{attemptOf(`cancel {}`)}, Accepted: calls(`cancel {}`)}, map[[3]string]metrics.Count{
		{"right", "refund"}: no, {"right", "refund", "amount"}: uncounted, {"right", "cancel"}: uncounted,
	})
}

func TestADoubtIsJudgedBeforeTheLoopActsOnIt(t *testing.T) {
	step := loop.Step{
		Outcome: loop.Revised, Attempts: []loop.Attempt{attemptOf(`refund {"amount": 90, "to": "B", "speed": "slow"}`, "amount", "amount", "to")},
		Checks: []loop.Attempt{attemptOf("")}, Accepted: calls(`refund {"amount": 9000, "to": "B"}`),
	}
	got := wantTally(t, refund9000, step, map[[3]string]metrics.Count{
		{"right"}: yes, {"first_attempt_validity"}: yes, {"correction_success"}: uncounted,
		{"doubted"}: yes, {"doubted", "refund", "amount"}: yes, {"doubted", "refund", "speed"}: no,
		{"doubt_was_miss"}: {K: 1, N: 2}, {"doubt_was_miss", "refund", "amount"}: yes, {"doubt_was_miss", "refund", "to"}: no,
	})
	if len(got.Retries) > 0 || got.Cost != (metrics.Cost{Replies: 2, PromptTokens: 20, LatencyMS: 10}) {
		t.Errorf("a question about a field is paid for, and no retry: got %+v, %+v", got.Cost, got.Retries)
	}
	wantTally(t, "null", step, map[[3]string]metrics.Count{{"doubted"}: yes, {"doubt_was_miss"}: uncounted})

	mended := &step.Attempts[0].Calls[0]
	mended.Repaired, mended.Repairs = step.Accepted, []string{loop.RepairedFromWords}
	wantTally(t, refund9000, step, map[[3]string]metrics.Count{{"doubt_was_miss", "refund", "amount"}: yes})
}

func TestARescuedTrialStillMissed(t *testing.T) {
	const draft = `refund {"amount": 9000, "to": "B"}`
	step := loop.Step{Outcome: loop.Rescued, Attempts: []loop.Attempt{attemptOf("")}, Checks: []loop.Attempt{attemptOf(draft)}, Accepted: calls(draft)}
	got := wantTally(t, refund9000, step, map[[3]string]metrics.Count{
		{"right"}: yes, {"missed"}: yes, {"first_attempt_validity"}: uncounted, {"fallback"}: uncounted, {"right", "refund", "amount"}: yes,
	})
	if len(got.Retries) > 0 || got.Cost.Replies != 2 {
		t.Errorf("a draft is paid for, and no retry: got %+v, %+v", got.Cost, got.Retries)
	}
	step.Outcome, step.Accepted, step.Question = loop.Asked, nil, "The amount, please."
	wantTally(t, refund9000, step, map[[3]string]metrics.Count{{"right"}: no, {"missed"}: yes})
	wantTally(t, `{"ask": true}`, step, map[[3]string]metrics.Count{{"right"}: yes, {"invented"}: no, {"missed"}: uncounted})
}

func TestARecordedFailureCountsWhereAQuestionIsExpected(t *testing.T) {
	failed := attemptOf(`refund {"amount": "?"}`)
	failed.Source, failed.Calls[0].Issues = loop.FromRecording, []chat.Issue{{Tool: "refund", Field: "amount", Kind: chat.KindType}}
	wantTally(t, `{"ask": true}`, loop.Step{Outcome: loop.Asked, Attempts: []loop.Attempt{failed}}, map[[3]string]metrics.Count{
		{"failed_calls", "refund", "amount"}: yes, {"first_attempt_validity"}: uncounted, {"correction_success"}: uncounted,
	})
}
