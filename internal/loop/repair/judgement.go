// Package repair reads a reply as calls, judges them, and mends without a
// model those that have exactly one reading which loses and invents nothing.
package repair

import (
	"slices"

	"toolmend/internal/chat"
)

// Call is one call of a reply, judged. A failed reply that cannot be split
// into calls is one Call.
type Call struct {
	// Sent is the call as written. For one found in text it is the call as
	// lifted, with its values untouched; for an unsplittable reply the name is
	// empty and the arguments hold the text.
	Sent chat.Call `json:"sent"`
	// Tool is the tool that the name resolves to without guessing, or chat.UnknownTool.
	Tool string `json:"tool"`
	// Readable means that the arguments, as sent, were an object that was
	// validated field by field. Only such calls count in the rates of fields.
	Readable bool `json:"readable,omitempty"`
	// Issues are those of the call as sent.
	Issues []chat.Issue `json:"issues,omitempty"`
	// Ambiguous means that the call stands in prose, so the model may only have
	// mentioned it. Such a call is never repaired: the model must say.
	Ambiguous bool `json:"ambiguous,omitempty"`

	// Repaired is the call after repair, before defaults: nil if no repair
	// applied, and several where one call held several argument objects.
	Repaired []chat.Call `json:"repaired,omitempty"`
	// Repairs names each repair for the transcript.
	Repairs []string `json:"repairs,omitempty"`
	// Remaining are the issues that Repaired still has.
	Remaining []chat.Issue `json:"remaining,omitempty"`

	// Compared is true once the call's values, after any repair, have been
	// compared with the conversation. Doubts holds what that found.
	Compared bool         `json:"compared,omitempty"`
	Doubts   []chat.Doubt `json:"doubts,omitempty"`
}

// Valid reports whether the call passes as sent.
func (c Call) Valid() bool { return len(c.Issues) == 0 }

// Open returns the issues that are left after any repair.
func (c Call) Open() []chat.Issue {
	if c.Repaired != nil {
		return c.Remaining
	}
	return c.Issues
}

// FieldsChecked reports whether the call, as sent or as repaired, was validated
// field by field. If not, the lack of an issue at a field says nothing.
func (c Call) FieldsChecked() bool {
	return c.Readable || c.Repaired != nil && !slices.ContainsFunc(c.Remaining, func(issue chat.Issue) bool {
		return issue.Field == "" && issue.Kind != chat.KindRule
	})
}

// Final returns what the call stands for after any repair.
func (c Call) Final() []chat.Call {
	if c.Repaired != nil {
		return c.Repaired
	}
	return []chat.Call{c.Sent}
}

// Ambiguous reports whether a reply has calls, and may have meant none of them.
func Ambiguous(calls []Call) bool {
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call Call) bool { return !call.Ambiguous })
}

// Verdict sums up a reply.
type Verdict string

// The verdicts.
const (
	Valid      Verdict = "valid"
	Repairable Verdict = "repairable"
	Invalid    Verdict = "invalid"
	NoCall     Verdict = "no_call"
)

// VerdictOf is the verdict on a reply's calls: that of the worst.
func VerdictOf(calls []Call) Verdict {
	if len(calls) == 0 {
		return NoCall
	}
	verdict := Valid
	for _, call := range calls {
		if len(call.Open()) > 0 {
			return Invalid
		}
		if !call.Valid() {
			verdict = Repairable
		}
	}
	return verdict
}
