package grade

import (
	"cmp"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

// Checked is a recorded reply, judged and graded with no model.
type Checked struct {
	Verdict repair.Verdict
	// Issues are those of the reply as sent, and Remaining those that repair left.
	Issues, Remaining []chat.Issue
	Repairs           []string
	Doubts            []chat.Doubt
	// Revisions are what the policy did about the doubts, and Question is what it asked in place of a call.
	Revisions []loop.Revision
	Question  string
	// Calls are those that pass in the end: none if the reply is invalid.
	Calls []chat.Call
	// Grade is that of Calls, and Reason says why it is not right.
	Grade  Grade
	Reason string
	// AsWritten grades the calls as they were lifted, valid or not.
	AsWritten Grade
}

// Reply judges and grades one reply to a case, after all that a policy does without a model.
func Reply(c *dataset.Case, reply chat.Reply, policy config.Policy) Checked {
	conversation, _ := c.Split()
	step := loop.Loop{Tools: c.Tools, Policy: policy, Clock: c.Clock()}.WithoutModel(conversation, reply)
	judged := step.Attempts[0].Calls
	checked := Checked{Verdict: repair.VerdictOf(judged), Calls: step.Accepted, Revisions: step.Revisions, Question: step.Question}
	var written []chat.Call
	for _, call := range judged {
		written = append(written, call.Sent)
		checked.Issues = append(checked.Issues, call.Issues...)
		checked.Remaining = append(checked.Remaining, call.Open()...)
		checked.Repairs = append(checked.Repairs, call.Repairs...)
		checked.Doubts = append(checked.Doubts, call.Doubts...)
	}
	text := repair.Prose(reply.Content)
	if !slices.ContainsFunc(written, func(call chat.Call) bool { return call.Name != "" }) {
		written = nil // Text out of which no call can be lifted is, as written, only text.
	}
	checked.AsWritten, _ = Calls(c, written, text)
	if step.Outcome == loop.Fallback {
		text = ""
	}
	checked.Grade, checked.Reason = gradeCalls(c, checked.Calls, cmp.Or(step.Question, text), step.Question != "")
	return checked
}
