package logs

import (
	"errors"
	"fmt"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// span is a span of a trace, from JSON or protobuf.
type span struct {
	traceID, spanID, name string
	start                 time.Time
	// attributes include those of the span's events.
	attributes fields
	// lostAttributes means that the SDK dropped some, at its limit.
	lostAttributes, failed bool
	// status is the message of a span that failed.
	status raw
}

// modelCall is what a convention's reader finds in a span or an observation.
// With the error NoContent, it has all but the reply.
type modelCall struct {
	format   capture.Format
	messages []chat.Message
	response response
	tools    raw
}

// readSpan reads a span that stands for one model call. Agent, step and tool
// spans repeat what those hold.
func (r *Reader) readSpan(s span) Record {
	read := readGenAI
	switch a := s.attributes; {
	case a.Has("langfuse.observation.input") && a.Has("langfuse.observation.output", "langfuse.observation.status_message"):
		read = readLangfuseSpan
	case a.Has("openinference.span.kind"), s.lostAttributes && unflatten(a, "llm.input_messages").Exists():
		read = readOpenInference
	case a.Has("ai.operationId", "ai.prompt.messages") && !a.Has("gen_ai.output.messages"):
		read = readVercel
	}
	call, err := read(s)
	if errors.Is(err, NoContent) && s.failed {
		err = call.fail(s.attributes["exception.message"], s.status)
	}
	record := r.tracedRecord(fmt.Sprintf("trace %s span %s", s.traceID, s.spanID), call, err, s.traceID, s.start)
	if errors.Is(err, NoContent) && call.response.model != "" {
		r.noteModel(s, call.response.model, &record)
	}
	return record
}

// fail takes the reply out of the call's error, or else returns RequestFailed.
func (c *modelCall) fail(failures ...raw) error {
	var ok bool
	if c.response.reply, ok = rejectedReply(failures...); !ok || len(c.messages) == 0 {
		return RequestFailed
	}
	return nil
}

// tracedRecord wraps what a convention's reader returns.
func (r *Reader) tracedRecord(ref string, call modelCall, err error, traceID string, start time.Time) Record {
	if err == nil && len(call.messages) == 0 {
		err = NoContent
	}
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	tools, err := r.tools(call.tools)
	base := capture.Turn{Format: call.format, Model: call.response.model, At: start, Tools: tools}
	return recordOf(ref, historyOf(call.messages).tracedTurn(base, call.response, traceID), call.response, err)
}
