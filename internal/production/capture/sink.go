package capture

import (
	"crypto/rand"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

// Sink takes what the proxy sees. Its methods return at once and cannot fail,
// so that storage never holds up traffic. It keeps what it is given.
type Sink interface {
	// Observe takes an exchange that passed through unchanged.
	Observe(Exchange)
	// Record takes a step that the loop ran, whatever its outcome.
	Record(Step)
}

// Exchange is one chat request and its response, without their headers.
type Exchange struct {
	// Request and Response are uncompressed bodies. The response may be one
	// JSON object, JSON lines or server-sent events, and may be an error.
	Request, Response []byte
	// Status is the response's HTTP status. Zero stands for 200.
	Status int
	At     time.Time
	// Zone is the user's, or nil if it is not known.
	Zone *time.Location
}

// Step is a step that the loop ran, with what it was asked.
type Step struct {
	Model string
	Tools *contract.Set
	// Conversation ends before the first attempt.
	Conversation []chat.Message
	loop.Step
	At   time.Time
	Zone *time.Location
}

// Capture is the step as a capture, which is complete.
func (s Step) Capture() *Capture {
	c := &Capture{Ended: s.Outcome, Accepted: s.Accepted, Revisions: s.Revisions, Question: s.Question}
	for _, attempt := range s.Attempts {
		// The proxy hands the loop the upstream's reply, but it is the model's own.
		if attempt.Source == loop.FromRecording {
			attempt.Source = loop.FromModel
		}
		attempt.Request = loop.Fingerprint{}
		c.Turns = append(c.Turns, Turn{Key: NewKey(), Format: Proxy, Model: s.Model, At: s.At, Zone: s.Zone, Tools: s.Tools, Attempt: attempt})
	}
	first := c.First()
	first.Messages = s.Conversation
	first.setZone(s.Zone)
	if len(first.Calls) > 0 && !slices.ContainsFunc(first.Calls, func(call repair.Call) bool { return call.Compared }) {
		first.Calls = slices.Clone(first.Calls)
		first.findDoubts(s.Conversation)
	}
	if c.Ended == loop.Error && first.Failed() {
		c.Ended = NoRetrySeen
	}
	return c
}

// NewKey is the key of a reply that is seen only once.
func NewKey() string { return jsonval.Hash([]byte(rand.Text())) }
