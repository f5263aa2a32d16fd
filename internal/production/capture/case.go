package capture

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

// ErrAltered is why a capture is held back.
var ErrAltered = errors.New("redaction would change the call's issues")

var notInID = regexp.MustCompile(`[^a-z0-9_]+`)

// CaseID is the id of the turn's case: its tool, and the start of its key.
func (t *Turn) CaseID() string {
	const nameLength, keyLength = 40, 14
	name := "reply"
	for _, call := range slices.Backward(t.Calls) {
		if call.Tool != chat.UnknownTool && (!call.Valid() || !t.Failed()) {
			name = notInID.ReplaceAllString(strings.ToLower(call.Tool), "_")
		}
	}
	return name[:min(len(name), nameLength)] + "-" + t.Key[:keyLength]
}

// Case makes the first attempt a replay case. A correction that followed it
// becomes the expectation, unconfirmed.
func (c *Capture) Case() (*dataset.Case, error) {
	first := c.First()
	if first.Altered {
		return nil, ErrAltered
	}
	replay := &dataset.Case{
		ID: first.CaseID(), Tags: []string{"production"}, Tools: first.Tools,
		Messages:  append(slices.Clip(first.Messages), first.Reply.Message()),
		Swallowed: first.Reply.Swallowed, Refusal: first.Reply.Refusal,
		Origin: &dataset.Origin{Kind: string(first.Format), Ref: first.Ref, Model: first.Model, Group: Group(first.Calls)},
	}
	if first.Reply.FinishReason == chat.FinishLength {
		replay.FinishReason = chat.FinishLength
	}
	if !first.At.IsZero() {
		replay.Origin.At = first.At.UTC().Format(time.RFC3339)
	}
	// A correction that no longer passes once it is redacted is no use as an expectation.
	if replay.Expect = c.suggestion(); replay.Expect != nil && replay.Check() == nil {
		return replay, nil
	}
	replay.Expect = nil
	return replay, replay.Check()
}

func (c *Capture) suggestion() *dataset.Expect {
	step := c.Step()
	if step.Outcome == loop.Asked {
		return &dataset.Expect{Ask: dataset.Ask{Expected: true}, Unconfirmed: true}
	}
	if !step.Outcome.Corrected() {
		return nil
	}
	expect := &dataset.Expect{Unconfirmed: true}
	for _, call := range step.Accepted {
		if issues, _ := c.First().Tools.Validate(call); len(issues) > 0 {
			return nil
		}
		arguments, _ := jsonval.Object(call.Arguments)
		expect.Calls = append(expect.Calls, dataset.ExpectSent(call.Name, arguments))
	}
	return expect
}
