package generate

import (
	"fmt"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

const starterTag = "starter"

// Starter makes a few cases a tool without a model. Their requests name the
// tool and spell out each value, so their expectations hold whatever the tool
// does. Skipped says which tools got none, and why.
func Starter(tools *contract.Set, now time.Time) (cases []*dataset.Case, skipped []error) {
	s := newSampler(1, now)
	for _, name := range tools.Names() {
		some, err := s.starterCases(tools.Lookup(name))
		if err != nil {
			skipped = append(skipped, err)
		}
		cases = append(cases, some...)
	}
	return append(cases, &dataset.Case{
		ID: "thanks", Tags: []string{starterTag, "no-call"}, Expect: &dataset.Expect{NoCall: true},
		Messages: []chat.Message{{Role: chat.User, Content: "Thank you, that is all. Please do nothing more, and just say goodbye."}},
	}), skipped
}

func (s *sampler) starterCases(tool *contract.Tool) ([]*dataset.Case, error) {
	required, err := s.arguments(tool, 0)
	if err != nil {
		return nil, err
	}
	basic := plan{tool: tool, arguments: required}
	cases := []*dataset.Case{basic.spelledOut("required")}
	if fuller, err := s.arguments(tool, maxOptional); err == nil && len(fuller) > len(required) {
		cases = append(cases, plan{tool: tool, arguments: fuller}.spelledOut("optional"))
	}
	partial, ok := s.omit(basic)
	if !ok {
		return cases, nil
	}
	// Healing shows even for a model that makes no mistake of its own.
	replay := basic.spelledOut("replay")
	replay.Tags = append(replay.Tags, "replay")
	replay.Note = "The first attempt is made up: it drops " + partial.omitted + ", which the request gives."
	replay.Messages = append(replay.Messages, chat.Message{
		Role: chat.Assistant, Calls: []chat.Call{{ID: "call_1", Name: tool.Name, Arguments: jsonval.Encode(partial.arguments)}},
	})
	return append(cases, partial.spelledOut("ask"), replay), nil
}

func (p plan) spelledOut(variant string) *dataset.Case {
	var values []string
	for _, name := range members(p.arguments, p.tool.Schema()) {
		values = append(values, name+" "+jsonval.Encode(p.arguments[name]))
	}
	request := fmt.Sprintf("Please use %s.", p.tool.Name)
	if len(values) > 0 {
		request = fmt.Sprintf("Please use %s with %s.", p.tool.Name, strings.Join(values, ", "))
	}
	return p.toCase(p.tool.Name+"-"+variant, request, func(detail) bool { return false }, starterTag)
}
