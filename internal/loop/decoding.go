package loop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// askKey is the way out of every decoding schema: {"ask_user": "a question"}.
const askKey = "ask_user"

const askInstruction = ` If you need a value that the user has not given, do not invent it: reply {"` + askKey + `": "your question"}.`

var askSchema = objectSchema(property{askKey, json.RawMessage(`{"type":"string"}`)})

// form is the shape that a retry must take. The zero form is a free reply.
type form struct {
	decoding    config.Decoding
	schema      json.RawMessage
	instruction string
	// questionOnly is true where the form has no room for a call.
	questionOnly bool
	// calls rebuilds the batch from an answer that fills the form.
	calls func(answer gjson.Result) []chat.Call
}

// formFor narrows a retry as far as the policy and the failure allow.
func (t *trial) formFor(batch []repair.Call) form {
	if t.Policy.Decoding == config.Free {
		return form{}
	}
	// Offered the call again, a small model only repeats its guess.
	if fields := guessedFields(batch); len(fields) > 0 {
		return questionForm(t.Policy.Decoding, fields)
	}
	if t.Policy.Decoding == config.Patch {
		if patch, ok := t.patchForm(batch); ok {
			return patch
		}
	}
	return t.constrainedForm(batch)
}

// read turns a decoded answer into the reply that it stands for. An answer
// that ignores the form, or was cut off, is judged as it is.
func (f form) read(reply chat.Reply) chat.Reply {
	content := repair.Prose(reply.Content)
	if _, isObject := jsonval.Object(content); f.calls == nil || len(reply.Calls) > 0 || content == "" {
		return reply
	} else if !isObject {
		return unfinished(reply, content)
	}
	answer := gjson.Parse(content)
	if question := answer.Get(askKey); question.Type == gjson.String && strings.TrimSpace(question.Str) != "" {
		return chat.Reply{Content: question.Str}
	}
	if calls := f.calls(answer); calls != nil {
		return chat.Reply{Calls: calls}
	}
	return unfinished(reply, content)
}

// unfinished keeps JSON that misses the form from passing as words to the user.
func unfinished(reply chat.Reply, content string) chat.Reply {
	if strings.HasPrefix(content, "{") {
		reply.Content, reply.Swallowed = "", content
	}
	return reply
}

// questionForm leaves the model only a question about fields. Its instruction
// shows no sample answer, which a small model would send back as it is.
func questionForm(decoding config.Decoding, fields []string) form {
	return form{
		decoding:     decoding,
		schema:       askSchema,
		instruction:  "Ask the user, in one short question, for the correct " + strings.Join(fields, " and ") + ".",
		questionOnly: true,
		calls:        func(gjson.Result) []chat.Call { return nil },
	}
}

// constrainedForm asks for each failed call again, whole, under its tool's schema.
func (t *trial) constrainedForm(batch []repair.Call) form {
	var slots []json.RawMessage
	for _, call := range failing(batch) {
		names := []string{call.Tool}
		if call.Tool == chat.UnknownTool {
			names = t.Tools.Names()
		}
		var choices []json.RawMessage
		for _, name := range names {
			choices = append(choices, objectSchema(
				property{"name", json.RawMessage(`{"const":` + jsonval.Encode(name) + `}`)},
				property{"arguments", t.Tools.Lookup(name).DecodingSchema()}))
		}
		slots = append(slots, anyOf(choices...))
	}
	return slotForm(config.Constrained, batch, slots, `the corrected call as JSON, {"name": ..., "arguments": {...}}`,
		func(_ repair.Call, answer gjson.Result) (chat.Call, bool) {
			return chat.Call{Name: answer.Get("name").Str, Arguments: answer.Get("arguments").Raw}, answer.Get("name").Str != ""
		})
}

// patchForm asks only for the failing top-level fields. It does not apply
// where a call fails as a whole.
func (t *trial) patchForm(batch []repair.Call) (form, bool) {
	var slots []json.RawMessage
	var wanted []string
	for _, call := range failing(batch) {
		tool := t.Tools.Lookup(call.Tool)
		fields, _ := patchFields(call)
		if len(fields) == 0 || !declaresAll(tool, fields) {
			return form{}, false
		}
		slots = append(slots, tool.DecodingSchema(fields...))
		wanted = append(wanted, strings.Join(fields, ", "))
	}
	return slotForm(config.Patch, batch, slots, "JSON that holds only the corrected "+strings.Join(wanted, "; then "), mergePatch), true
}

func declaresAll(tool *contract.Tool, fields []string) bool {
	declared := gjson.GetBytes(tool.DecodingSchema(), "properties").Map()
	return !slices.ContainsFunc(fields, func(field string) bool { return !declared[field].Exists() })
}

// patchFields splits a call's failing top-level keys into those to ask for and
// those that the tool does not have. It returns none if the call fails as a whole.
func patchFields(call repair.Call) (ask, remove []string) {
	if len(call.Final()) != 1 || arguments(call) == nil {
		return nil, nil
	}
	for _, issue := range call.Open() {
		path := slices.Collect(jsontext.Pointer(issue.Pointer).Tokens())
		switch {
		case len(path) == 0:
			return nil, nil
		case len(path) == 1 && issue.Kind == chat.KindUnknownField:
			remove = append(remove, path[0])
		case !slices.Contains(ask, path[0]):
			ask = append(ask, path[0])
		}
	}
	return ask, remove
}

// mergePatch takes from the answer only what was at fault, so that valid values cannot drift.
func mergePatch(call repair.Call, answer gjson.Result) (chat.Call, bool) {
	patch, ok := jsonval.Object(answer.Raw)
	merged := arguments(call)
	ask, remove := patchFields(call)
	for _, key := range remove {
		delete(merged, key)
	}
	for _, key := range ask {
		if value, given := patch[key]; given {
			merged[key] = keepValid(call, jsonval.Place{}.Key(key), merged[key], value)
		}
	}
	return chat.Call{Name: call.Tool, Arguments: jsonval.Encode(merged)}, ok && answer.IsObject()
}

// keepValid returns the patched value, with the old one's blameless parts kept.
func keepValid(call repair.Call, place jsonval.Place, old, patched any) any {
	issues := call.Open()
	if slices.ContainsFunc(issues, func(issue chat.Issue) bool { return issue.Pointer == place.Pointer }) {
		return patched
	}
	if !slices.ContainsFunc(issues, func(issue chat.Issue) bool { return strings.HasPrefix(issue.Pointer, place.Pointer+"/") }) {
		return old
	}
	switch old := old.(type) {
	case map[string]any:
		if patched, ok := patched.(map[string]any); ok {
			return keepValidMembers(call, place, old, patched)
		}
	case []any:
		// A list of another length has no item-for-item reading.
		if patched, ok := patched.([]any); ok && len(patched) == len(old) {
			for i := range old {
				patched[i] = keepValid(call, place.Index(i), old[i], patched[i])
			}
		}
	}
	return patched
}

func keepValidMembers(call repair.Call, place jsonval.Place, old, patched map[string]any) map[string]any {
	for key, value := range old {
		if replacement, given := patched[key]; given {
			patched[key] = keepValid(call, place.Key(key), value, replacement)
		} else if !blamed(call, place.Key(key).Pointer) {
			patched[key] = value
		}
	}
	return patched
}

// slotForm has one slot for each failed call. Passing calls are carried over untouched.
func slotForm(decoding config.Decoding, batch []repair.Call, slots []json.RawMessage, what string,
	fill func(failed repair.Call, answer gjson.Result) (chat.Call, bool),
) form {
	slotKey := func(slot int) string { return fmt.Sprintf("call_%d", slot+1) }
	body, instruction := slots[0], "Reply with "+what+"."
	if len(slots) > 1 {
		properties := make([]property, len(slots))
		for i, slot := range slots {
			properties[i] = property{slotKey(i), slot}
		}
		body = objectSchema(properties...)
		instruction = fmt.Sprintf(`Reply with an object whose keys "call_1" to %q stand for the invalid calls, in order, each with %s.`,
			slotKey(len(slots)-1), what)
	}
	return form{
		decoding:    decoding,
		schema:      anyOf(body, askSchema),
		instruction: instruction + askInstruction,
		calls: func(answer gjson.Result) []chat.Call {
			var calls []chat.Call
			slot := 0
			for _, call := range batch {
				if len(call.Open()) == 0 {
					calls = append(calls, call.Final()...)
					continue
				}
				part := answer
				if len(slots) > 1 {
					part = answer.Get(slotKey(slot))
				}
				slot++
				filled, ok := fill(call, part)
				if !ok {
					return nil
				}
				calls = append(calls, filled)
			}
			return calls
		},
	}
}

func failing(batch []repair.Call) []repair.Call {
	return slices.DeleteFunc(slices.Clone(batch), func(call repair.Call) bool { return len(call.Open()) == 0 })
}

type property struct {
	name   string
	schema json.RawMessage
}

// objectSchema is written out by hand because a grammar follows the order of its properties.
func objectSchema(properties ...property) json.RawMessage {
	var members, names []string
	for _, p := range properties {
		names = append(names, jsonval.Encode(p.name))
		members = append(members, jsonval.Encode(p.name)+":"+string(p.schema))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(members, ","), strings.Join(names, ","))
}

func anyOf(schemas ...json.RawMessage) json.RawMessage {
	if len(schemas) == 1 {
		return schemas[0]
	}
	return json.RawMessage(`{"anyOf":` + jsonval.Encode(schemas) + `}`)
}
