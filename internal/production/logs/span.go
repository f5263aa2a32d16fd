package logs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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
}

// payload is what a convention's reader finds in a span or an observation.
type payload struct {
	format   capture.Format
	messages []chat.Message
	response answer
	tools    gjson.Result
}

// readSpan reads a span that stands for one model call. Agent, step and tool
// spans repeat what those hold.
func (r *Reader) readSpan(s span) Record {
	var found payload
	var err error
	switch a := s.attributes; {
	case a.has("openinference.span.kind"), s.lostAttributes && a.nested("llm.input_messages").Exists():
		found, err = readOpenInference(s)
	case a.has("ai.operationId", "ai.prompt.messages") && !a.has("gen_ai.output.messages"):
		found, err = readVercel(s)
	default:
		found, err = readGenAI(s)
	}
	ref := fmt.Sprintf("trace %s span %s", s.traceID, s.spanID)
	if errors.Is(err, NoContent) && s.failed {
		err = RequestFailed
	}
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	turn, err := r.tracedTurn(found, s.traceID, s.start)
	return recordOf(ref, turn, err)
}

func (r *Reader) tracedTurn(found payload, traceID string, start time.Time) (capture.Turn, error) {
	if len(found.messages) == 0 {
		return capture.Turn{}, NoContent
	}
	tools, err := r.tools(found.tools)
	base := capture.Turn{Format: found.format, Model: found.response.model, At: start, Tools: tools}
	return lineageOf(found.messages).tracedTurn(base, found.response, traceID), err
}

// whole opens the JSON in attributes, and objects to any that an SDK cut off at its length limit.
func (f fields) whole(keys ...string) ([]gjson.Result, error) {
	values := make([]gjson.Result, len(keys))
	for i, key := range keys {
		if values[i] = embedded(f[key]); looksEmbedded(values[i]) {
			return nil, fmt.Errorf("%w: %s is not whole JSON; is the length of attributes limited?", Damaged, key)
		}
	}
	return values, nil
}

// nested rebuilds the JSON that a convention spreads over attributes such as prefix.0.role.
func (f fields) nested(prefix string) gjson.Result {
	const maxDepth = 10
	root := &branch{}
	for key, value := range f {
		path, ok := strings.CutPrefix(key, prefix+".")
		if !ok {
			continue
		}
		at := root
		for _, step := range strings.SplitN(path, ".", maxDepth) {
			if at.children == nil {
				at.children = map[string]*branch{}
			}
			at.children[step] = cmp.Or(at.children[step], &branch{})
			at = at.children[step]
		}
		at.value = value
	}
	if root.children == nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(root.appendJSON(nil))
}

type branch struct {
	value    gjson.Result
	children map[string]*branch
}

func (b *branch) appendJSON(out []byte) []byte {
	if b.children == nil {
		return appendValue(out, b.value)
	}
	keys := slices.SortedFunc(maps.Keys(b.children), func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
	if _, err := strconv.Atoi(keys[0]); err == nil {
		return appendList(out, "[]", keys, func(out []byte, key string) []byte { return b.children[key].appendJSON(out) })
	}
	return appendList(out, "{}", keys, func(out []byte, key string) []byte {
		return b.children[key].appendJSON(append(gjson.AppendJSONString(out, key), ':'))
	})
}

func appendValue(out []byte, value gjson.Result) []byte {
	if value.Type == gjson.String {
		return gjson.AppendJSONString(out, value.Str)
	}
	return append(out, cmp.Or(value.Raw, "null")...)
}
