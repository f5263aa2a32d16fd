package logs

import (
	"errors"
	"fmt"
	"slices"

	"toolmend/internal/cache"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// Skip says why a record or a reply was left out.
type Skip string

// The reasons to skip.
const (
	Damaged       Skip = "damaged"
	Unrecognised  Skip = "unrecognised"
	NotModelCall  Skip = "not_a_model_call"
	NoContent     Skip = "no_content"
	RequestFailed Skip = "request_failed"
	BadSchemas    Skip = "bad_schemas"
	RequestOnly   Skip = "request_only"
)

var explanations = map[Skip]string{
	Damaged:       "damaged",
	Unrecognised:  "in no known format",
	NotModelCall:  "not a model call",
	NoContent:     "no reply recorded",
	RequestFailed: "the request failed or broke off",
	BadSchemas:    "its tool schemas do not compile",
	RequestOnly:   "part of a request, read with its reply",
}

// Error is the reason in words, so that a reader can return it.
func (s Skip) Error() string { return explanations[s] }

// Record is one line, item, span or observation of a log.
type Record struct {
	// Ref says where it is.
	Ref   string
	Turns []capture.Turn
	// Err wraps the Skip that says why there are no turns.
	Err error
	// Unread has the types of its parts that look like calls, in a form that is not known.
	Unread []string
	// Span and Model are set for a span that names its model, and leaves its messages to log events.
	Span, Model string
}

// Skip is why the record has no turns, or "".
func (r Record) Skip() Skip {
	skip, _ := errors.AsType[Skip](r.Err)
	return skip
}

// Faulty reports whether the record was skipped, or read in part, for a reason that its owner should hear of.
func (r Record) Faulty() bool {
	skip := r.Skip()
	return skip == Damaged || skip == Unrecognised || skip == BadSchemas || len(r.Unread) > 0
}

func damaged(ref string, cause error) Record {
	return Record{Ref: ref, Err: fmt.Errorf("%w: %w", Damaged, cause)}
}

// Damage stands for the rest of a log that could not be read to its end.
func Damage(cause error) Record {
	return damaged("", fmt.Errorf("%w; nothing after that was read", cause))
}

// Fault says where a faulty record is, and what is wrong with it.
func (r Record) Fault() error {
	if len(r.Unread) > 0 {
		r.Err = fmt.Errorf("parts of the types %.60q look like tool calls, but are in no known form and were not counted", r.Unread[:min(len(r.Unread), 5)])
	}
	if r.Ref == "" {
		return r.Err
	}
	return fmt.Errorf("%s: %w", r.Ref, r.Err)
}

// recordOf wraps what a reader of one turn returns.
func recordOf(ref string, turn capture.Turn, from response, err error) Record {
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	turn.Ref = ref
	return Record{Ref: ref, Turns: []capture.Turn{turn}, Unread: unreadCalls(from.unread)}
}

// Reader reads logs. It keeps compiled schemas, and requests that wait for their replies, from one record to the next.
// The zero value is ready, and safe for concurrent use.
type Reader struct {
	schemas  contract.Cache
	requests cache.Sized[[]event]
	// models holds the models of spans.
	models cache.Sized[string]
}

// maxRecentBytes bounds a Reader's requests, and its models.
const maxRecentBytes = 32 << 20

// rememberRequest keeps the events of a request until its reply is read.
func (r *Reader) rememberRequest(key string, events []event) {
	const eventBytes = 150
	size := len(key)
	for _, event := range events {
		size += len(event.body) + eventBytes
	}
	r.requests.Put(key, events, size, maxRecentBytes)
}

// tools compiles a list of tools, whose items may be strings of JSON. It is
// nil for a log without any, or with only their names.
func (r *Reader) tools(list raw) (*contract.Set, error) {
	var definitions []raw
	for _, item := range itemsOf(list.Embedded()) {
		if item = item.Embedded(); item.IsObject() {
			definitions = append(definitions, item)
		} else if isCutOff(item) {
			return nil, fmt.Errorf("%w: the tool definitions are cut off", Damaged)
		}
	}
	if definitions == nil {
		return nil, nil
	}
	tools, err := r.schemas.Parse(jsonval.List(definitions...))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", BadSchemas, err)
	}
	// Without any schema the log has only the tools' names, unless they are in a request's
	// {"function": ...} form, where a missing schema means no arguments.
	if !slices.ContainsFunc(tools.Specs(), func(spec contract.Spec) bool { return spec.Parameters != nil }) && !definitions[0].Get("function").Exists() {
		return nil, nil
	}
	return tools, nil
}
