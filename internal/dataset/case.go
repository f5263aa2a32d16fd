// Package dataset reads and writes suites and their cases.
package dataset

import (
	"encoding/json"
	"iter"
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

// Seq yields cases that are already in memory, for a function that takes a stream.
func Seq(cases []*Case) iter.Seq2[*Case, error] {
	return func(yield func(*Case, error) bool) {
		for _, c := range cases {
			if !yield(c, nil) {
				return
			}
		}
	}
}
