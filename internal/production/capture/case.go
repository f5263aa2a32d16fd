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

// KeyInID is how many characters of a turn's key stand in the id of its case.
const KeyInID = 14

// CaseID is the id of the turn's case: its tool, and the start of its key.
func (t *Turn) CaseID() string {
	const nameLength = 40
	name := "reply"
	for _, call := range slices.Backward(t.Calls) {
		if call.Tool != chat.UnknownTool && (!call.Valid() || !t.Failed()) {
			name = notInID.ReplaceAllString(strings.ToLower(call.Tool), "_")
		}
	}
	return name[:min(len(name), nameLength)] + "-" + t.Key[:KeyInID]
}

// PromptSuffix ends the id of a prompt case, so that it can stand beside the replay of the same reply.
const PromptSuffix = "-prompt"

// Case makes the first attempt a replay case. A correction that followed it
// becomes the expectation, unconfirmed.
func (c *Capture) Case() (*dataset.Case, error) {
	first := c.First()
	if first.Altered {
		return nil, ErrAltered
	}
	replay := first.promptCase()
	replay.Messages = append(replay.Messages, first.Reply.Message())
	replay.Swallowed, replay.Refusal = first.Reply.Swallowed, first.Reply.Refusal
	if first.Reply.FinishReason == chat.FinishLength {
		replay.FinishReason = chat.FinishLength
	}
	if !first.Failed() {
		return replay, replay.Check()
	}
	return c.withSuggestion(replay)
}

// PromptCase is the conversation before the first attempt, for a model to answer
// afresh. The calls that got through become the expectation, unconfirmed.
func (c *Capture) PromptCase() (*dataset.Case, error) {
	prompt := c.First().promptCase()
	prompt.ID += PromptSuffix
	if prompt.IsReplay() || !c.First().hasRequest() {
		return nil, errors.New("the log has no prompt before this call")
	}
	return c.withSuggestion(prompt)
}

func (t *Turn) promptCase() *dataset.Case {
	c := &dataset.Case{
		ID: t.CaseID(), Tags: []string{"production"}, Tools: t.Tools, Messages: slices.Clip(t.Messages), TimeZone: t.ZoneName,
		Origin: &dataset.Origin{Kind: string(t.Format), Ref: t.Ref, Model: t.Model, Group: Group(t.Calls)},
	}
	if c.Zone() == nil {
		// A case cannot name a bare offset.
		c.TimeZone = ""
	}
	if !t.At.IsZero() {
		c.Origin.At = t.At.UTC().Format(time.RFC3339)
	}
	for _, call := range t.Calls {
		for _, doubt := range call.Doubts {
			c.Note = strings.TrimSpace(c.Note + "\nDoubt about the logged call: " + doubt.Message)
		}
	}
	return c
}

// withSuggestion adds the expectation, unless it no longer passes once it is redacted.
func (c *Capture) withSuggestion(made *dataset.Case) (*dataset.Case, error) {
	if made.Expect = c.suggestion(); made.Expect != nil && made.Check() == nil {
		return made, nil
	}
	made.Expect = nil
	return made, made.Check()
}

func (c *Capture) suggestion() *dataset.Expect {
	step := c.Step()
	if step.Outcome == loop.Asked {
		return &dataset.Expect{Ask: dataset.Ask{Expected: true}, Unconfirmed: true}
	}
	// Turns that were redacted separately may give one stand-in to two people.
	if len(step.Accepted) == 0 || step.Outcome == loop.Dropped || slices.ContainsFunc(c.Turns, func(t Turn) bool { return t.RedactedApart }) {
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
