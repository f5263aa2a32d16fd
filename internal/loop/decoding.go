package loop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// askKey lets the model ask a question under any decoding schema: {"ask_user": "a question"}.
const askKey = "ask_user"

const askInstruction = ` If you need a value that the user has not given, do not invent it: reply {"` + askKey + `": "your question"}.`

var askSchema = objectSchema(property{askKey, json.RawMessage(`{"type":"string"}`)})

// retryForm is the shape that a retry must take. The zero form is a free reply.
type retryForm struct {
	decoding    config.Decoding
	schema      json.RawMessage
	instruction string
	// questionOnly is true where the form has no room for a call.
	questionOnly bool
	// omitsAttempts is true where the instruction is all that the model is told: it sees no failed attempt.
	omitsAttempts bool
	// calls rebuilds the batch from an answer that fills the form.
	calls func(answer jsonval.Raw) []chat.Call
}

// formFor narrows a retry as far as the policy and the failure allow.
func (t *trial) formFor(batch []repair.Call, retriesLeft int) retryForm {
	if oneField, ok := t.fieldForm(batch, retriesLeft); ok {
		return oneField
	}
	// A model that only mentioned a call must be free to say so.
	if t.Policy.Decoding == config.Free || repair.Ambiguous(batch) {
		return retryForm{}
	}
	// If it may make the call again, a small model only repeats its guess.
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
func (f retryForm) read(reply chat.Reply) chat.Reply {
	content := repair.Prose(reply.Content)
	if _, isObject := jsonval.Object(content); f.calls == nil || len(reply.Calls) > 0 || content == "" {
		return reply
	} else if !isObject {
		return withholdJSON(reply, content)
	}
	answer := jsonval.Raw(content)
	if question := answer.Get(askKey).Text(); strings.TrimSpace(question) != "" {
		return chat.Reply{Content: question}
	}
	if calls := f.calls(answer); calls != nil {
		return chat.Reply{Calls: calls}
	}
	return withholdJSON(reply, content)
}

// withholdJSON moves JSON that does not fit the form to Swallowed, so that it is not shown to the user as text.
func withholdJSON(reply chat.Reply, content string) chat.Reply {
	if strings.HasPrefix(content, "{") {
		reply.Content, reply.Swallowed = "", content
	}
	return reply
}

// questionForm leaves the model only a question about fields. Its instruction
// shows no sample answer, which a small model would send back as it is.
func questionForm(decoding config.Decoding, fields []string) retryForm {
	return retryForm{
		decoding:     decoding,
		schema:       askSchema,
		instruction:  "Ask the user, in one short question, for the correct " + strings.Join(fields, " and ") + ".",
		questionOnly: true,
		calls:        func(jsonval.Raw) []chat.Call { return nil },
	}
}

// constrainedForm asks for each failed call again, whole, under its tool's schema.
func (t *trial) constrainedForm(batch []repair.Call) retryForm {
	var slots []json.RawMessage
	for _, call := range failing(batch) {
		names := []string{call.Tool}
		if call.Tool == chat.UnknownTool {
			names = t.Tools.Names()
		}
		var choices []json.RawMessage
		for _, name := range names {
			choices = append(choices, callSchema(name, t.Tools.Lookup(name).DecodingSchema()))
		}
		slots = append(slots, anyOf(choices...))
	}
	return slotForm(config.Constrained, batch, slots, `the corrected call as JSON, {"name": ..., "arguments": {...}}`,
		func(failed repair.Call, answer jsonval.Raw) (chat.Call, bool) {
			call := chat.Call{Name: answer.Get("name").Text(), Arguments: string(answer.Get("arguments"))}
			if t.Policy.ActOnDoubts && call.Name == failed.Tool {
				call.Arguments = restoreDroppedValues(failed, call.Arguments)
			}
			return call, call.Name != ""
		})
}

// restoreDroppedValues puts back the values of a failed call that had neither an issue nor a
// doubt, and that a retry left out. Small models decode only what is required.
func restoreDroppedValues(failed repair.Call, retried string) string {
	now, ok := jsonval.Object(retried)
	if !ok || !failed.Compared {
		return retried
	}
	count := len(now)
	for key, value := range arguments(failed) {
		pointer := jsonval.Place{}.Key(key).Pointer
		within := func(other string) bool { return other == pointer || strings.HasPrefix(other, pointer+"/") }
		_, given := now[key]
		if !given && !issueCovers(failed, pointer) &&
			!slices.ContainsFunc(failed.Open(), func(issue chat.Issue) bool { return within(issue.Pointer) }) &&
			!slices.ContainsFunc(failed.Doubts, func(doubt chat.Doubt) bool { return within(doubt.Pointer) }) {
			now[key] = value
		}
	}
	if len(now) == count {
		return retried
	}
	return jsonval.Encode(now)
}

// slotForm has one slot for each failed call. Passing calls are carried over untouched.
func slotForm(decoding config.Decoding, batch []repair.Call, slots []json.RawMessage, what string,
	fill func(failed repair.Call, answer jsonval.Raw) (chat.Call, bool),
) retryForm {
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
	return retryForm{
		decoding:    decoding,
		schema:      anyOf(body, askSchema),
		instruction: instruction + askInstruction,
		calls: func(answer jsonval.Raw) []chat.Call {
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

const objectLayout = `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`

// objectSchema is written out by hand because a grammar follows the order of its properties.
func objectSchema(properties ...property) json.RawMessage {
	var members, names []string
	for _, p := range properties {
		names = append(names, jsonval.Encode(p.name))
		members = append(members, jsonval.Encode(p.name)+":"+string(p.schema))
	}
	return fmt.Appendf(nil, objectLayout, strings.Join(members, ","), strings.Join(names, ","))
}

func callSchema(name string, arguments json.RawMessage) json.RawMessage {
	return objectSchema(property{"name", json.RawMessage(`{"const":` + jsonval.Encode(name) + `}`)}, property{"arguments", arguments})
}

func anyOf(schemas ...json.RawMessage) json.RawMessage {
	if len(schemas) == 1 {
		return schemas[0]
	}
	return json.RawMessage(`{"anyOf":` + jsonval.Encode(schemas) + `}`)
}
