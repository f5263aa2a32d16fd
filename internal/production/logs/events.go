package logs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// OpenTelemetry's own instrumentations send each message of a request as a log
// event, then the reply as another, and the model's name only in the span. These
// may come in different batches, and the span before or after the events.

// event is one message of a request whose reply has not been seen.
type event struct {
	at   time.Time
	role chat.Role
	body raw
}

// link is what the events of a span have in common.
func (s span) link() string { return s.traceID + " " + s.spanID }

// readEvent reads a log record, whose name and attributes are given as a span's.
func (r *Reader) readEvent(s span, body raw) Record {
	ref := fmt.Sprintf("trace %s span %s", s.traceID, s.spanID)
	name, isGenAI := strings.CutPrefix(cmp.Or(s.name, s.attributes.Text("event.name")), "gen_ai.")
	role, isMessage := strings.CutSuffix(name, ".message")
	earlier, _ := r.requests.Get(s.link())
	switch {
	case s.attributes.Has("gen_ai.output.messages"), name == "client.inference.operation.details":
		return r.readSpan(s)
	case isGenAI && isMessage:
		next := event{s.start, chat.RoleNamed(role), body}
		// A batch may be sent again.
		if !slices.ContainsFunc(earlier, func(e event) bool { return e.at.Equal(next.at) && e.role == next.role && bytes.Equal(e.body, body) }) && len(earlier) < maxListed {
			r.rememberRequest(s.link(), append(slices.Clip(earlier), next))
		}
		return Record{Ref: ref, Err: RequestOnly}
	case !isGenAI || name != "choice" || body.Get("index").Int() != 0:
		return Record{Ref: ref, Err: NotModelCall}
	}
	if s.spanID == "" {
		// Without tracing, only their order tells one request from the next.
		r.rememberRequest(s.link(), nil)
	}
	call, err := readChoice(earlier, body.Fields())
	call.response.id = s.start.String()
	call.response.model = cmp.Or(s.attributes.Text("gen_ai.request.model"), r.ModelOf(s.link()))
	record := r.tracedRecord(ref, call, err, s.traceID, s.start)
	if record.Err == nil && call.response.model == "" && s.spanID != "" {
		record.Turns[0].Span = s.link()
	}
	return record
}

func readChoice(request []event, choice fields) (modelCall, error) {
	call := modelCall{format: capture.GenAI}
	for _, e := range request {
		body := e.body.Fields()
		message := chat.ReadMessage(body).Message
		if message.Role = e.role; e.role == chat.ToolRole {
			message.CallID = body.Text("id")
		}
		call.messages = append(call.messages, message)
	}
	call.response.readReply(choice["message"])
	reply := &call.response.reply
	reply.Calls = append(reply.Calls, chat.ReadCalls(choice["tool_calls"].Items())...)
	reply.FinishReason = finishReason(choice.Text("finish_reason"))
	// Unless content is switched on, the events come without their text and arguments.
	hasContent := reply.Content != "" || slices.ContainsFunc(reply.Calls, func(c chat.Call) bool { return c.Arguments != "" }) ||
		slices.ContainsFunc(call.messages, func(m chat.Message) bool { return m.Content != "" })
	if !hasContent {
		return call, NoContent
	}
	if len(call.messages) == 0 {
		call.messages = []chat.Message{{Role: chat.User, Content: capture.NotLogged}}
	}
	return call, nil
}

// ModelOf is the model that a recent span named, or "".
func (r *Reader) ModelOf(span string) string {
	model, _ := r.models.Get(span)
	return model
}

// noteModel keeps the model of a span that has no messages, for its events.
func (r *Reader) noteModel(s span, model string, record *Record) {
	r.models.Put(s.link(), model, len(model), maxRecentBytes)
	record.Span, record.Model = s.link(), model
	if _, hasEvents := r.requests.Get(s.link()); hasEvents {
		record.Err = RequestOnly
	}
}

// NameModel takes the capture that waits for the record's span, if any, and gives it the span's model.
func (r Record) NameModel(take Take) (*capture.Capture, error) {
	c, err := take(capture.ForModel, r.Span)
	if c != nil {
		for i := range c.Turns {
			c.Turns[i].Model = cmp.Or(c.Turns[i].Model, r.Model)
		}
	}
	return c, err
}
