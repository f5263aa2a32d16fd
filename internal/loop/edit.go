package loop

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
)

// edit is one call whose values the loop is changing, with a record of each change.
type edit struct {
	conversation *ground.Conversation
	tool         *contract.Tool
	id           string
	arguments    map[string]any
	// batch names the tool of each call of the reply.
	batch     []string
	revisions []Revision
	// done holds the pointers of the fields that have been dealt with.
	done []string
	// result is the comparison of the arguments as they now stand, or nil until it is needed.
	result *ground.Result
}

// compare returns a result that the caller is free to change.
func (e *edit) compare() ground.Result {
	if e.result == nil {
		e.result = new(e.conversation.Check(ground.Call{Tool: e.tool, Arguments: e.arguments, Batch: e.batch}))
	}
	result := *e.result
	result.Findings = slices.Clone(result.Findings)
	return result
}

func (e *edit) call() chat.Call {
	return chat.Call{ID: e.id, Name: e.tool.Name, Arguments: jsonval.Encode(e.arguments)}
}

// maxRevisions bounds the changes to one call, after each of which it is compared again.
const maxRevisions = 32

// next is the first finding that is wanted and has not been dealt with.
func (e *edit) next(wanted func(ground.Finding) bool) (ground.Finding, bool) {
	if len(e.done) < maxRevisions {
		for _, finding := range e.compare().Findings {
			if !slices.Contains(e.done, finding.Pointer) && wanted(finding) {
				e.done = append(e.done, finding.Pointer)
				return finding, true
			}
		}
	}
	return ground.Finding{}, false
}

// applySureReadings sets each value that has one sure reading, and leaves out each optional one
// that has no evidence. Unless the tool is read-only, it touches only fields that are at fault.
func (e *edit) applySureReadings(atFault func(pointer string) bool) {
	for {
		finding, ok := e.next(func(f ground.Finding) bool {
			if len(f.Readings) == 0 {
				// Even an invalid dry_run says that the model meant no harm.
				return f.Sure && f.Kind == chat.Unsupported && !f.Required && (e.tool.Settings.ReadOnly || f.Value == "" && atFault(f.Pointer))
			}
			return f.Sure && (e.tool.Settings.ReadOnly || atFault(f.Pointer))
		})
		switch {
		case !ok:
			return
		case len(finding.Readings) == 0:
			e.set(finding, nil, LeftOut, "nothing in the conversation gives it")
		default:
			e.set(finding, finding.Readings[0].Value, UsedReading, fmt.Sprintf("the user said %.80q", finding.Readings[0].Said))
		}
	}
}

// set changes a field, or with nil removes it, and records why.
func (e *edit) set(finding ground.Finding, value any, action Action, reason string) {
	e.result = nil
	pointer := jsontext.Pointer(finding.Pointer)
	parent, _ := jsonval.At(e.arguments, string(pointer.Parent()))
	switch parent := parent.(type) {
	case map[string]any:
		if parent[pointer.LastToken()] = value; value == nil {
			delete(parent, pointer.LastToken())
		}
	case []any:
		// An item keeps its place, so that the pointers of the others still hold.
		i := slices.IndexFunc(parent, func(item any) bool { return jsonval.Equal(item, finding.Value) })
		if i < 0 || value == nil {
			return
		}
		parent[i] = value
	}
	change := describe(finding.Value) + " → " + describe(value)
	if action == ModelKept {
		change = describe(value)
	}
	e.revisions = append(e.revisions, Revision{e.tool.Name, finding.Field, action, finding.Field + ": " + change + "; " + reason})
}

func describe(value any) string {
	if value == nil {
		return "(absent)"
	}
	return fmt.Sprintf("%.80s", jsonval.Encode(value))
}
