package grade

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/loop/repair"
)

// Checked is a recorded reply, judged and graded with no model.
type Checked struct {
	Verdict repair.Verdict
	// Issues are those of the reply as sent, and Remaining those that repair left.
	Issues, Remaining []chat.Issue
	Repairs           []string
	// Calls are those that pass after repair: none if the reply is invalid.
	Calls []chat.Call
	// Grade is that of Calls, and Reason says why it is not right.
	Grade  Grade
	Reason string
	// AsWritten grades the calls as they were lifted, valid or not.
	AsWritten Grade
}

// Reply judges, repairs and grades one reply to a case.
func Reply(c *dataset.Case, reply chat.Reply) Checked {
	judged := repair.Judge(c.Tools, reply, true)
	checked := Checked{Verdict: repair.VerdictOf(judged)}
	var written []chat.Call
	for _, call := range judged {
		written = append(written, call.Sent)
		checked.Issues = append(checked.Issues, call.Issues...)
		checked.Remaining = append(checked.Remaining, call.Open()...)
		checked.Repairs = append(checked.Repairs, call.Repairs...)
		checked.Calls = append(checked.Calls, call.Final()...)
	}
	text := repair.Prose(reply.Content)
	if !slices.ContainsFunc(written, func(call chat.Call) bool { return call.Name != "" }) {
		written = nil // Text out of which no call can be lifted is, as written, only text.
	}
	checked.AsWritten, _ = Calls(c, written, text)
	if checked.Verdict == repair.Invalid {
		checked.Calls, text = nil, ""
	}
	checked.Grade, checked.Reason = Calls(c, checked.Calls, text)
	return checked
}
