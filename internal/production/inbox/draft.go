package inbox

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
	"toolmend/internal/production/capture"
)

// Draft gives the user a start on the expectation of a case made from a capture.
// Its calls are the correction that was seen, or else what repair makes of the
// reply, with each doubted value as the user gave it. They are returned apart too, for where a question is expected.
func Draft(c *capture.Capture, made *dataset.Case) (expect dataset.Expect, calls []dataset.ExpectedCall) {
	first, sent := c.First(), c.Step().Accepted
	if made.Expect == nil || len(made.Expect.Calls) == 0 {
		sent = nil
		for _, judged := range repair.Judge(first.Tools, first.Reply, true) {
			sent = append(sent, judged.Final()...)
		}
	}
	calls, asks := []dataset.ExpectedCall{}, made.Expect != nil && made.Expect.Ask.Expected
	said := ground.Read(first.Messages, made.Clock())
	var batch []string
	for _, call := range sent {
		batch = append(batch, call.Name)
	}
	for _, call := range sent {
		tool := first.Tools.Resolve(call.Name)
		if tool == nil {
			continue
		}
		arguments, _ := jsonval.Object(call.Arguments)
		kept := map[string]any{}
		maps.Copy(kept, arguments)
		if first.Doubted() {
			asks = !applyReadings(kept, said.Check(ground.Call{Tool: tool, Arguments: kept, Batch: batch})) || asks
		}
		// An argument that still fails is left free. If it is optional, that must be said.
		var free []string
		issues := tool.ValidateValue(kept)
		maps.DeleteFunc(kept, func(key string, _ any) bool {
			pointer := jsonval.Place{}.Key(key).Pointer + "/"
			fails := slices.ContainsFunc(issues, func(issue chat.Issue) bool { return strings.HasPrefix(issue.Pointer+"/", pointer) })
			if fails && tool.Schema().Property(key) != nil && !tool.Schema().Required(key) {
				free = append(free, key)
			}
			return fails
		})
		calls = append(calls, dataset.ExpectSent(tool.Name, kept, free...))
	}
	if asks {
		return dataset.Expect{Ask: dataset.Ask{Expected: true}}, calls
	}
	return dataset.Expect{Calls: calls}, calls
}

// applyReadings puts the likeliest reading in place of each doubted value, and removes
// a value that has none. It reports false if the user has yet to give a required one.
func applyReadings(arguments map[string]any, compared ground.Result) (complete bool) {
	complete = true
	for _, finding := range compared.Findings {
		pointer := jsontext.Pointer(finding.Pointer)
		parent, _ := jsonval.At(arguments, string(pointer.Parent()))
		object, isObject := parent.(map[string]any)
		switch {
		case !isObject || !finding.IsDoubt():
		case len(finding.Readings) > 0:
			object[pointer.LastToken()] = finding.Readings[0].Value
		case finding.Sure:
			delete(object, pointer.LastToken())
			complete = complete && !finding.Required
		}
	}
	return complete
}
