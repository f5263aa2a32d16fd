package bfcl

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

var errAnswerForm = errors.New(`"ground_truth" must be a list like [{"function": {"parameter": [alternatives]}}]`)

// matcher is the general matcher of a case's expectation.
type matcher struct {
	Any      []any `json:"$any"`
	Optional bool  `json:"$optional,omitempty"`
	Loose    bool  `json:"$loose,omitempty"`
}

func expectedCalls(truth gjson.Result, functions []gjson.Result) ([]dataset.ExpectedCall, error) {
	var calls []dataset.ExpectedCall
	for _, entry := range truth.Array() {
		if !entry.IsObject() {
			return nil, errAnswerForm
		}
		for name, parameters := range entry.ForEach {
			at := slices.IndexFunc(functions, func(function gjson.Result) bool { return function.Get("name").Str == name.Str })
			if at < 0 && len(functions) == 1 {
				at = 0 // Some answers shorten the name of the only tool.
			} else if at < 0 {
				return nil, fmt.Errorf("the answer calls %q, which the question does not offer", name.Str)
			}
			if !parameters.IsObject() {
				return nil, errAnswerForm
			}
			arguments := expectedObject(parameters, functions[at].Get("parameters"), 0)
			calls = append(calls, dataset.ExpectedCall{Name: functions[at].Get("name").Str, Arguments: json.RawMessage(jsonval.Encode(arguments))})
		}
	}
	if len(calls) == 0 {
		return nil, errAnswerForm
	}
	return calls, nil
}

// expectedObject turns lists of alternatives into matchers. A key that the
// answer does not list must be left out.
func expectedObject(answer, schema gjson.Result, depth int) map[string]any {
	properties := schema.Get("properties").Map()
	object := map[string]any{"$only": true}
	for key, alternatives := range answer.ForEach {
		want := expectedValue(alternatives, properties[key.Str], depth)
		want.Optional = want.Optional && !requires(schema, key.Str) || len(want.Any) == 0
		object[key.Str] = want
	}
	return object
}

func requires(schema gjson.Result, key string) bool {
	return slices.ContainsFunc(schema.Get("required").Array(), func(name gjson.Result) bool { return name.Str == key })
}

func expectedValue(alternatives, schema gjson.Result, depth int) matcher {
	want, blank := matcher{Any: []any{}}, false
	for _, alternative := range alternatives.Array() {
		if alternative.Raw == `""` {
			want.Optional, blank = true, true
			continue
		}
		want.Any = append(want.Any, expectedAlternative(alternative, schema, depth))
		// Null for an optional parameter says the same as leaving it out, which is how repair spells it.
		want.Optional = want.Optional || alternative.Type == gjson.Null
		want.Loose = want.Loose || holdsText(alternative)
	}
	// "" lets a parameter be left out, and an empty value says the same.
	if blank {
		switch typeOf(schema) {
		case "string", "":
			want.Any = append(want.Any, "")
		case "array":
			want.Any = append(want.Any, []any{})
		}
	}
	return want
}

// expectedAlternative reads one alternative. A parameter's object, alone or in
// a list, has alternatives for each key. Deeper ones are written in either way.
func expectedAlternative(alternative, schema gjson.Result, depth int) any {
	switch {
	case alternative.IsArray():
		items := []any{}
		for _, item := range alternative.Array() {
			items = append(items, expectedAlternative(item, schema.Get("items"), depth))
		}
		return items
	case alternative.IsObject() && depth == 0:
		return expectedObject(alternative, schema, depth+1)
	case alternative.IsObject() && listsOnly(alternative):
		return matcher{Any: []any{expectedObject(alternative, schema, depth+1), json.RawMessage(alternative.Raw)}}
	default:
		return json.RawMessage(alternative.Raw)
	}
}

func listsOnly(object gjson.Result) bool {
	for _, member := range object.ForEach {
		if !member.IsArray() {
			return false
		}
	}
	return true
}

func holdsText(value gjson.Result) bool {
	return value.Type == gjson.String || value.IsArray() && slices.ContainsFunc(value.Array(), holdsText)
}
