package logs

import (
	"cmp"
	"errors"
	"fmt"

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
)

var explanations = map[Skip]string{
	Damaged:       "damaged",
	Unrecognised:  "in no known format",
	NotModelCall:  "not a model call",
	NoContent:     "no reply recorded",
	RequestFailed: "the request failed or broke off",
	BadSchemas:    "its tool schemas do not compile",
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
}

// Skip is why the record has no turns, or "".
func (r Record) Skip() Skip {
	skip, _ := errors.AsType[Skip](r.Err)
	return skip
}

// Faulty reports whether the record was skipped for a reason that its owner should hear of.
func (r Record) Faulty() bool {
	skip := r.Skip()
	return skip == Damaged || skip == Unrecognised || skip == BadSchemas
}

func damaged(ref string, cause error) Record {
	return Record{Ref: ref, Err: fmt.Errorf("%w: %w", Damaged, cause)}
}

// Damage stands for the rest of a log that could not be read to its end.
func Damage(cause error) Record {
	return damaged("", fmt.Errorf("%w; nothing after that was read", cause))
}

// Fault says where a skipped record is, and why it was skipped.
func (r Record) Fault() error {
	if r.Ref == "" {
		return r.Err
	}
	return fmt.Errorf("%s: %w", r.Ref, r.Err)
}

// recordOf wraps what a reader of one turn returns.
func recordOf(ref string, turn capture.Turn, err error) Record {
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	turn.Ref = ref
	return Record{Ref: ref, Turns: []capture.Turn{turn}}
}

// Reader reads logs. It keeps compiled schemas from one record to the next.
// The zero value is ready, and safe for concurrent use.
type Reader struct {
	schemas contract.Cache
}

// tools compiles a list of tools, whose items may be strings of JSON. It is
// nil for a log without any, or with only their names.
func (r *Reader) tools(list raw) (*contract.Set, error) {
	var definitions []raw
	hasSchemas := false
	for _, item := range itemsOf(list.Embedded()) {
		if item = item.Embedded(); isCutOff(item) {
			return nil, fmt.Errorf("%w: the tool definitions are cut off", Damaged)
		}
		tool := item.Fields()
		hasSchema := tool.Has("function", "parameters", "inputSchema", "input_schema")
		// A provider's own tools, such as web search, have a type and no schema.
		if !tool.Has("name", "function") || !hasSchema && cmp.Or(tool.Text("type"), "function") != "function" {
			continue
		}
		definitions, hasSchemas = append(definitions, item), hasSchemas || hasSchema
	}
	if !hasSchemas {
		return nil, nil
	}
	tools, err := r.schemas.Parse(jsonval.List(definitions...))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", BadSchemas, err)
	}
	return tools, nil
}
