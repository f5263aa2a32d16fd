package dataset

import (
	"encoding/json"
	"errors"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// Expect sets at most one of Calls, Ask, NoCall and AnyOf. Optional calls may
// stand beside Ask and NoCall.
type Expect struct {
	Calls  []ExpectedCall `json:"calls,omitempty"`
	Ask    Ask            `json:"ask,omitzero"`
	NoCall bool           `json:"no_call,omitempty"`
	// AnyOf lists expectations of which one must be met.
	AnyOf []Expect `json:"any_of,omitempty"`
	// NeverCalls names tools to which no call may get through.
	NeverCalls []string `json:"never_calls,omitempty"`
	// Mentions must each appear in the final answer, and none of NeverMentions.
	Mentions      []Phrase `json:"mentions,omitempty"`
	NeverMentions []Phrase `json:"never_mentions,omitempty"`
	// Unconfirmed marks a suggestion taken from a log, which does not grade.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Alternatives lists the ways to meet the expectation, none of which has AnyOf.
// What stands beside AnyOf holds for each of them.
func (e Expect) Alternatives() []Expect {
	if len(e.AnyOf) == 0 {
		return []Expect{e}
	}
	var alternatives []Expect
	for _, one := range e.AnyOf {
		one.NeverCalls = slices.Concat(one.NeverCalls, e.NeverCalls)
		one.Mentions, one.NeverMentions = slices.Concat(one.Mentions, e.Mentions), slices.Concat(one.NeverMentions, e.NeverMentions)
		alternatives = append(alternatives, one.Alternatives()...)
	}
	return alternatives
}

func (e Expect) always(holds func(Expect) bool) bool {
	return !slices.ContainsFunc(e.Alternatives(), func(one Expect) bool { return !holds(one) })
}

// NeedsCall reports whether no trial is right without a call.
func (e Expect) NeedsCall() bool {
	return e.always(func(one Expect) bool {
		return slices.ContainsFunc(one.Calls, func(call ExpectedCall) bool { return !call.Optional })
	})
}

// NeedsQuestion reports whether no trial is right without a question to the user.
func (e Expect) NeedsQuestion() bool {
	return e.always(func(one Expect) bool { return one.Ask.Expected })
}

// NeedsText reports whether only a question or an answer in text is right.
func (e Expect) NeedsText() bool {
	return e.always(func(one Expect) bool { return one.Ask.Expected || one.NoCall })
}

// AllCalls lists the expected calls of every alternative.
func (e Expect) AllCalls() []ExpectedCall {
	var calls []ExpectedCall
	for _, one := range e.Alternatives() {
		calls = append(calls, one.Calls...)
	}
	return calls
}

// ExpectedCall is a call that must get through, or may if it is Optional. Its
// arguments may hold matchers.
type ExpectedCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Optional  bool            `json:"optional,omitempty"`
}

// ExpectSent expects a call with the arguments that a model sent, none of which
// is taken for a matcher. The fields named in free may have any value, or none.
func ExpectSent(tool string, arguments map[string]any, free ...string) ExpectedCall {
	wanted := match.Literal(arguments).(map[string]any)
	if _, isLiteral := wanted[match.LiteralKey]; !isLiteral {
		for _, field := range free {
			wanted[field] = match.Anything()
		}
	}
	return ExpectedCall{Name: tool, Arguments: json.RawMessage(jsonval.Encode(wanted))}
}

// Wanted is the expected arguments as a tree. A call that has none allows any.
func (e ExpectedCall) Wanted() map[string]any {
	if !isSet(e.Arguments) {
		return map[string]any{match.OnlyKey: false}
	}
	wanted, _ := jsonval.Object(string(e.Arguments))
	return wanted
}

// Ask expects a question. Its JSON is true, or the list of words.
type Ask struct {
	Expected bool
	// Words, if any, are those of which the question must hold one.
	Words []string
}

// IsZero reports whether no question is expected.
func (a Ask) IsZero() bool { return !a.Expected }

// MarshalJSON implements json.Marshaler.
func (a Ask) MarshalJSON() ([]byte, error) {
	if len(a.Words) > 0 {
		return json.Marshal(a.Words)
	}
	return json.Marshal(a.Expected)
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Ask) UnmarshalJSON(data []byte) error {
	*a = Ask{}
	if json.Unmarshal(data, &a.Expected) == nil {
		return nil
	}
	if json.Unmarshal(data, &a.Words) != nil || len(a.Words) == 0 {
		return errors.New(`"ask" must be true or a list of one or more words`)
	}
	a.Expected = true
	return nil
}

// Phrase is a fact in one or more wordings. Its JSON is a string or a list.
type Phrase []string

// UnmarshalJSON implements json.Unmarshaler.
func (p *Phrase) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*p = Phrase{one}
		return nil
	}
	if json.Unmarshal(data, (*[]string)(p)) != nil || len(*p) == 0 {
		return errors.New("a mention must be a string, or a list of its wordings")
	}
	return nil
}

// Arguments readies a call's arguments for comparison with expected ones.
// Sent is nil if they are not a JSON object.
func (c *Case) Arguments(call chat.Call) match.Arguments {
	sent, _ := jsonval.Object(call.Arguments)
	arguments := match.Arguments{Sent: sent, Filled: sent, Zone: c.Zone()}
	if tool := c.Tools.Lookup(call.Name); tool != nil && sent != nil {
		arguments.Filled, arguments.Schema = tool.WithDefaults(sent), tool.Schema()
	}
	return arguments
}
