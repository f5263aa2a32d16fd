// Package dataset reads and writes suites and their cases.
package dataset

import (
	"encoding/json"
	"errors"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// Case is tools, a conversation and what is expected. A loaded case stands
// alone: its suite's tools, system prompt, time zone and fixtures are in it.
type Case struct {
	ID       string         `json:"id"`
	Tags     []string       `json:"tags,omitempty"`
	Note     string         `json:"note,omitempty"`
	Tools    *contract.Set  `json:"tools,omitempty"`
	Messages []chat.Message `json:"messages"`
	// FinishReason, Swallowed and Refusal complete a replay case's recorded
	// reply; see chat.Reply.
	FinishReason string  `json:"finish_reason,omitempty"`
	Swallowed    string  `json:"swallowed,omitempty"`
	Refusal      string  `json:"refusal,omitempty"`
	Expect       *Expect `json:"expect,omitempty"`
	MustPass     bool    `json:"must_pass,omitempty"`
	// TimeZone is the IANA zone in which date-times without an offset are graded.
	TimeZone string `json:"time_zone,omitempty"`

	// RunThrough executes accepted calls and goes on to the final answer.
	RunThrough bool `json:"run_through,omitempty"`
	// Fixtures are tried in order: the case's own, then the suite's.
	Fixtures []Fixture `json:"fixtures,omitempty"`
	// Approve lists the tools whose approval is granted. Others are denied.
	Approve []string `json:"approve,omitempty"`

	Origin *Origin         `json:"origin,omitempty"`
	Meta   json.RawMessage `json:"meta,omitempty"`

	// Suite and File say where the case was read.
	Suite string `json:"-"`
	File  string `json:"-"`
	// Now is the suite's fixed clock, or zero. A stored run keeps it in its Clocks.
	Now time.Time `json:"-"`
}

// IsReplay reports whether the case ends with a recorded reply.
func (c *Case) IsReplay() bool {
	return len(c.Messages) > 0 && c.Messages[len(c.Messages)-1].Role == chat.Assistant
}

// Split returns the conversation before the model's turn and, for a replay
// case, the recorded reply.
func (c *Case) Split() ([]chat.Message, *chat.Reply) {
	if !c.IsReplay() {
		return c.Messages, nil
	}
	end := len(c.Messages) - 1
	last := c.Messages[end]
	return c.Messages[:end:end], &chat.Reply{
		Content: last.Content, Thinking: last.Thinking, Calls: last.Calls,
		FinishReason: c.FinishReason, Swallowed: c.Swallowed, Refusal: c.Refusal,
	}
}

// Expectation is what the case is graded by: nil if it has none, or only an
// unconfirmed one.
func (c *Case) Expectation() *Expect {
	if c.Expect == nil || c.Expect.Unconfirmed {
		return nil
	}
	return c.Expect
}

// Expect sets at most one of Calls, Ask and NoCall.
type Expect struct {
	Calls  []ExpectedCall `json:"calls,omitempty"`
	Ask    Ask            `json:"ask,omitzero"`
	NoCall bool           `json:"no_call,omitempty"`
	// Mentions must each appear in the final answer, and none of NeverMentions.
	Mentions      []Phrase `json:"mentions,omitempty"`
	NeverMentions []Phrase `json:"never_mentions,omitempty"`
	// Unconfirmed marks a suggestion taken from a log, which does not grade.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// ExpectedCall is a call that must get through. Its arguments may hold matchers.
type ExpectedCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Ask expects a question. Its JSON is true, or the list of words.
type Ask struct {
	Expected bool
	// Words, if any, are those of which the question must hold one.
	Words []string
}

// IsZero reports whether no question is expected.
func (a Ask) IsZero() bool { return !a.Expected }

// MarshalJSON implements json.Marshaler.
func (a Ask) MarshalJSON() ([]byte, error) {
	if len(a.Words) > 0 {
		return json.Marshal(a.Words)
	}
	return json.Marshal(a.Expected)
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Ask) UnmarshalJSON(data []byte) error {
	*a = Ask{}
	if json.Unmarshal(data, &a.Expected) == nil {
		return nil
	}
	if json.Unmarshal(data, &a.Words) != nil || len(a.Words) == 0 {
		return errors.New(`"ask" must be true or a list of one or more words`)
	}
	a.Expected = true
	return nil
}

// Phrase is a fact in one or more wordings. Its JSON is a string or a list.
type Phrase []string

// UnmarshalJSON implements json.Unmarshaler.
func (p *Phrase) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*p = Phrase{one}
		return nil
	}
	if json.Unmarshal(data, (*[]string)(p)) != nil || len(*p) == 0 {
		return errors.New("a mention must be a string, or a list of its wordings")
	}
	return nil
}

// Fixture answers the calls to one tool whose arguments match.
type Fixture struct {
	Tool string `json:"tool"`
	// When holds arguments, with matchers. Without it every call matches.
	When   json.RawMessage `json:"when,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Fault  *Fault          `json:"fault,omitempty"`
}

// Fault is a scripted runtime failure.
type Fault struct {
	// Status is an HTTP status: 408, 429, 502, 503 and 504 are transient.
	Status  int    `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	// Times is how many tries of a trial fail before the fixture's Result, or
	// the next matching fixture, answers. Zero fails them all.
	Times int `json:"times,omitempty"`
}

// Origin says where an imported or generated case came from.
type Origin struct {
	// Kind is a log format, "proxy", "bfcl" or "generated".
	Kind string `json:"kind"`
	// Ref is a file and line, or a trace and span.
	Ref   string `json:"ref,omitempty"`
	Model string `json:"model,omitempty"`
	// At is an RFC 3339 time.
	At string `json:"at,omitempty"`
	// Group is the failure's group: its tool, fields and kinds.
	Group string `json:"group,omitempty"`
}
