// Package capture holds a step seen in production: the model's replies (Turn),
// a failure with its retries (Capture), their redaction, the group that names
// the failure, and the regression case made from it.
package capture

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

// Format names a kind of log. It is the kind in the origin of a case.
type Format string

// The formats.
const (
	OpenAI        Format = "openai"
	Ollama        Format = "ollama"
	Messages      Format = "messages"
	LangChain     Format = "langchain"
	GenAI         Format = "otlp-genai"
	OpenInference Format = "otlp-openinference"
	Vercel        Format = "otlp-vercel"
	Langfuse      Format = "langfuse"
	LangSmith     Format = "langsmith"
	PydanticAI    Format = "pydantic-ai"
	Proxy         Format = "proxy"
)

// IDLink starts a link that rests on a call id alone.
const IDLink = "id:"

// UnknownModel stands for the model of a log that names none.
const UnknownModel = "(unknown)"

// NotLogged stands as the user's message before a reply whose request is not in the log.
const NotLogged = "(The request was not logged.)"

// Turn is the common form: one model reply, and what it answered. The inbox
// stores its JSON.
type Turn struct {
	// Key is the same wherever this reply is logged again, and differs for the
	// same words in another conversation.
	Key    string `json:"key"`
	Format Format `json:"format"`
	// Ref is a file and line, or a trace and span.
	Ref   string    `json:"ref,omitempty"`
	Model string    `json:"model,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Zone is the user's, or nil if it is not known.
	Zone *time.Location `json:"-"`
	// ZoneName is what is stored of Zone.
	ZoneName string `json:"time_zone,omitempty"`
	// Tools is nil where the log has no schemas.
	Tools    *contract.Set  `json:"-"`
	Messages []chat.Message `json:"messages,omitempty"`
	// Attempt holds the reply, and its calls once it is judged.
	loop.Attempt `json:"attempt"`
	// Follows are the links to the reply before this one, and Leaves those that
	// the next reply will present, each with the surest first.
	Follows []string `json:"follows,omitempty"`
	Leaves  []string `json:"leaves,omitempty"`
	// Span names the span that has the model, where the reply came without it.
	Span string `json:"span,omitempty"`
	// Retry means that the history shows the reply before this one failing.
	Retry bool `json:"retry,omitempty"`
	// Altered means that redaction changed the reply's issues. Calls keeps the
	// original ones, so the turn can be counted, but not replayed.
	Altered bool `json:"altered,omitempty"`
	// RedactedApart means that its stand-ins may not be those of the capture's other turns.
	RedactedApart bool `json:"redacted_apart,omitempty"`

	// Previous is the model's last message in Messages.
	Previous *chat.Message `json:"-"`
	// Size is about how many bytes of memory the turn keeps alive.
	Size int `json:"-"`
}

// ModelName is the model's name, or UnknownModel.
func (t *Turn) ModelName() string { return cmp.Or(t.Model, UnknownModel) }

// Failed reports whether a judged reply has a call that does not pass as sent.
func (t *Turn) Failed() bool { return failed(t.Calls) }

// Doubted reports whether a call has a value that the conversation does not bear out.
func (t *Turn) Doubted() bool {
	return slices.ContainsFunc(t.Calls, func(call repair.Call) bool { return len(call.Doubts) > 0 })
}

func (t *Turn) hasRequest() bool { return len(t.Messages) != 1 || t.Messages[0].Content != NotLogged }

// DropHostedCalls leaves out calls to tools that the provider defines, since those have no schema to check.
func (t *Turn) DropHostedCalls() {
	drop := func(content *string, calls *[]chat.Call) {
		isHosted := func(call chat.Call) bool { return t.Tools.IsHosted(call.Name) }
		if i := slices.IndexFunc(*calls, isHosted); i >= 0 {
			*content = cmp.Or(*content, "(hosted tool)")
			*calls = slices.DeleteFunc(slices.Clone(*calls), isHosted)
		}
	}
	drop(&t.Reply.Content, &t.Reply.Calls)
	if t.Previous != nil {
		t.Previous = new(*t.Previous)
		drop(&t.Previous.Content, &t.Previous.Calls)
	}
}

// findDoubts takes the time of the reply as the clock.
func (t *Turn) findDoubts(conversation []chat.Message) {
	loop.FindDoubts(t.Tools, conversation, chat.Clock{Now: t.At, Zone: t.Zone}, t.Calls)
}

func (t *Turn) setZone(zone *time.Location) {
	if t.Zone = zone; zone != nil {
		t.ZoneName = zone.String()
	}
}

func failed(calls []repair.Call) bool {
	verdict := repair.VerdictOf(calls)
	return verdict == repair.Invalid || verdict == repair.Repairable
}

// Judge validates the reply against the tools that the log gave, or else the
// fallback, and finds its doubts. The zone counts where the turn has none of its
// own. Judge reports false for a reply that has calls and nothing to check them by.
func (t *Turn) Judge(fallback *contract.Set, zone *time.Location) bool {
	// The proxy sees the whole request, so there a lack of tools is no gap in the record.
	if t.Format != Proxy {
		t.Tools = cmp.Or(t.Tools, fallback)
	}
	if t.Tools == nil {
		t.Text = repair.Prose(t.Reply.Content)
		return len(t.Reply.Calls) == 0
	}
	t.DropHostedCalls()
	t.Attempt = loop.Judge(t.Tools, t.Reply)
	t.setZone(cmp.Or(t.Zone, zone))
	if t.hasRequest() {
		t.findDoubts(t.Messages)
	}
	if t.Previous != nil {
		t.Retry = failed(repair.Judge(t.Tools, chat.Reply{Content: t.Previous.Content, Calls: t.Previous.Calls}, false))
	}
	if t.Previous != nil && !t.Retry {
		// Some logs reuse call ids, so an id alone proves nothing about a call that passes.
		t.Follows = slices.DeleteFunc(slices.Clone(t.Follows), func(link string) bool { return strings.HasPrefix(link, IDLink) })
	}
	return true
}
