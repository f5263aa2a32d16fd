package bfcl

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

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

func expectedCalls(truth jsonval.Raw, functions []jsonval.Raw) ([]dataset.ExpectedCall, error) {
	var calls []dataset.ExpectedCall
	for _, entry := range truth.Items() {
		if !entry.IsObject() {
			return nil, errAnswerForm
		}
		answers := entry.Fields()
		for _, name := range slices.Sorted(maps.Keys(answers)) {
			parameters := answers[name]
			at := slices.IndexFunc(functions, func(function jsonval.Raw) bool { return function.Get("name").Text() == name })
			if at < 0 && len(functions) == 1 {
				at = 0 // Some answers shorten the name of the only tool.
			} else if at < 0 {
				return nil, fmt.Errorf("the answer calls %q, which the question does not offer", name)
			}
			if !parameters.IsObject() {
				return nil, errAnswerForm
			}
			arguments := expectedObject(parameters, functions[at].Get("parameters"), 0)
			calls = append(calls, dataset.ExpectedCall{Name: functions[at].Get("name").Text(), Arguments: json.RawMessage(jsonval.Encode(arguments))})
		}
	}
	if len(calls) == 0 {
		return nil, errAnswerForm
	}
	return calls, nil
}

// expectedObject turns lists of alternatives into matchers. A key that the
// answer does not list must be left out.
func expectedObject(answer, schema jsonval.Raw, depth int) map[string]any {
	properties := schema.Get("properties").Fields()
	object := map[string]any{"$only": true}
	for key, alternatives := range answer.Fields() {
		want := expectedValue(alternatives, properties[key], depth)
		want.Optional = want.Optional && !requires(schema, key) || len(want.Any) == 0
		object[key] = want
	}
	return object
}

func requires(schema jsonval.Raw, key string) bool {
	return slices.ContainsFunc(schema.Get("required").Items(), func(name jsonval.Raw) bool { return name.Text() == key })
}

func expectedValue(alternatives, schema jsonval.Raw, depth int) matcher {
	want, blank := matcher{Any: []any{}}, false
	for _, alternative := range alternatives.Items() {
		if string(alternative) == `""` {
			want.Optional, blank = true, true
			continue
		}
		want.Any = append(want.Any, expectedAlternative(alternative, schema, depth))
		// Null for an optional parameter says the same as leaving it out, which is how repair spells it.
		want.Optional = want.Optional || !alternative.Exists()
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
func expectedAlternative(alternative, schema jsonval.Raw, depth int) any {
	switch {
	case alternative.IsArray():
		items := []any{}
		for _, item := range alternative.Items() {
			items = append(items, expectedAlternative(item, schema.Get("items"), depth))
		}
		return items
	case alternative.IsObject() && depth == 0:
		return expectedObject(alternative, schema, depth+1)
	case alternative.IsObject() && listsOnly(alternative):
		return matcher{Any: []any{expectedObject(alternative, schema, depth+1), json.RawMessage(alternative)}}
	default:
		return json.RawMessage(alternative)
	}
}

func listsOnly(object jsonval.Raw) bool {
	for _, member := range object.Fields() {
		if !member.IsArray() {
			return false
		}
	}
	return true
}

func holdsText(value jsonval.Raw) bool {
	return value.IsString() || value.IsArray() && slices.ContainsFunc(value.Items(), holdsText)
}
