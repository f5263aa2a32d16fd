package generate

import (
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

const starterTag = "starter"

// Starter makes a few cases a tool without a model, for a suite whose zone is
// UTC. Their requests give each value, so their expectations hold whatever the
// tool does. Skipped says which tools got none, and why.
func Starter(tools *contract.Set, now time.Time) (cases []*dataset.Case, skipped []error) {
	d := &drafter{sampler: newSampler(1, now.UTC()), hasClock: true}
	for _, name := range tools.Names() {
		some, err := d.starterCases(tools.Lookup(name))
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

func (d *drafter) starterCases(tool *contract.Tool) ([]*dataset.Case, error) {
	s := d.sampler
	required, err := s.arguments(tool, 0)
	if err != nil {
		return nil, err
	}
	basic := plan{tool: tool, arguments: required}
	cases := []*dataset.Case{d.starterCase(basic, "required")}
	if fuller, err := s.arguments(tool, maxOptional); err == nil && len(fuller) > len(required) {
		cases = append(cases, d.starterCase(plan{tool: tool, arguments: fuller}, "optional"))
	}
	partial, ok := s.omit(basic)
	if !ok {
		return cases, nil
	}
	// Healing shows even for a model that makes no mistake of its own.
	replay := d.starterCase(basic, "replay")
	replay.Tags = append(replay.Tags, "replay")
	replay.Note = "The first attempt is made up: it drops " + partial.omitted + ", which the request gives."
	replay.Messages = append(replay.Messages, chat.Message{
		Role: chat.Assistant, Calls: []chat.Call{{ID: "call_1", Name: tool.Name, Arguments: jsonval.Encode(partial.arguments)}},
	})
	return append(cases, d.starterCase(partial, "ask"), replay), nil
}

func (d *drafter) starterCase(p plan, variant string) *dataset.Case {
	return p.toCase(p.tool.Name+"-"+variant, d.request(p), func(detail) bool { return false }, starterTag)
}
