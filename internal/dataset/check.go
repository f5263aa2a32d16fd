package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// errorAt is an error at a JSON pointer, from which the file and line are found.
func errorAt(pointer, format string, args ...any) error {
	return textfile.At(pointer, fmt.Errorf(format, args...))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// Check names the first thing that would make the case's trials meaningless.
// The case must have its tools.
func (c *Case) Check() error {
	switch {
	case isBlank(c.ID):
		return errors.New(`the case has no "id"`)
	case len(c.Messages) == 0:
		return errors.New(`the case has no "messages" or "prompt"`)
	case c.Tools == nil || len(c.Tools.Specs()) == 0:
		return errors.New(`the case has no "tools": give it some, or list them in a suite.yaml beside this file`)
	case c.MustPass && c.Expectation() == nil:
		return errors.New(`"must_pass" needs an "expect" that is not "unconfirmed", or there is nothing to pass`)
	case !c.IsReplay() && c.FinishReason+c.Swallowed+c.Refusal != "":
		return errors.New(`"finish_reason", "swallowed" and "refusal" describe a recorded reply, but the last message is not the assistant's`)
	}
	if _, err := loadZone(c.TimeZone); err != nil {
		return textfile.At("/time_zone", err)
	}
	for i, message := range c.Messages {
		if err := checkMessage(message); err != nil {
			return textfile.At(fmt.Sprintf("/messages/%d", i), err)
		}
	}
	for i, name := range c.Approve {
		if _, err := findTool(c.Tools, name); err != nil {
			return textfile.At(fmt.Sprintf("/approve/%d", i), err)
		}
	}
	if c.Expect != nil {
		if err := c.checkExpect(*c.Expect, Expect{}); err != nil {
			return textfile.At("/expect", err)
		}
	}
	return checkFixtures(c.Fixtures, c.Tools)
}

var roles = []string{string(chat.System), string(chat.User), string(chat.Assistant), string(chat.ToolRole)}

func checkMessage(message chat.Message) error {
	switch role := string(message.Role); {
	case role == "":
		return errors.New(`the message has no "role"`)
	case !slices.Contains(roles, role):
		return errorAt("/role", "unknown role %.40q%s", role, textfile.Suggest(role, roles))
	case len(message.Calls) > 0 && message.Role != chat.Assistant:
		return errors.New(`only an assistant message can have "tool_calls"`)
	}
	return nil
}

func findTool(tools *contract.Set, name string) (*contract.Tool, error) {
	if tool := tools.Lookup(name); tool != nil {
		return tool, nil
	}
	return nil, fmt.Errorf("there is no tool %.80q%s", name, textfile.Suggest(name, tools.Names()))
}

// checkExpect checks an expectation, or one alternative of the any_of in outer.
func (c *Case) checkExpect(expect, outer Expect) error {
	for i, name := range expect.NeverCalls {
		if _, err := findTool(c.Tools, name); err != nil {
			return textfile.At(fmt.Sprintf("/never_calls/%d", i), err)
		}
	}
	if len(outer.AnyOf) > 0 {
		if expect.AnyOf != nil || expect.Unconfirmed {
			return errors.New(`an alternative cannot have "any_of" or "unconfirmed": put them in "expect" itself`)
		}
		outer.AnyOf = []Expect{expect}
		expect = outer.Alternatives()[0]
	}
	switch {
	case expect.AnyOf == nil:
		return c.checkAlternative(expect)
	case len(expect.AnyOf) == 0:
		return errorAt("/any_of", "list one or more expectations")
	case expect.Calls != nil || expect.Ask.Expected || expect.NoCall:
		return errors.New(`beside "any_of", "calls", "ask" and "no_call" belong in one of its alternatives`)
	}
	for i, alternative := range expect.AnyOf {
		if err := c.checkExpect(alternative, expect); err != nil {
			return textfile.At(fmt.Sprintf("/any_of/%d", i), err)
		}
	}
	return nil
}

func (c *Case) checkAlternative(expect Expect) error {
	hasCalls, hasPhrases := len(expect.Calls) > 0, len(expect.Mentions)+len(expect.NeverMentions) > 0
	wantsText := expect.NeedsText()
	switch {
	case expect.NeedsCall() && wantsText, expect.Ask.Expected && expect.NoCall:
		return errors.New(`"calls", "ask" and "no_call" contradict each other: keep one, or list them under "any_of"`)
	case expect.Calls != nil && !hasCalls && !wantsText:
		return errors.New(`"calls" is empty: to expect no call, write {"no_call": true}`)
	case !hasCalls && !wantsText && !hasPhrases && len(expect.NeverCalls) == 0:
		return errors.New(`nothing is expected: give "calls", "ask" or "no_call", or leave "expect" out`)
	case hasPhrases && !wantsText && !c.RunThrough:
		return errors.New(`"mentions" and "never_mentions" judge the final answer: add "run_through": true to the case, or expect "ask" or "no_call"`)
	case slices.ContainsFunc(expect.Ask.Words, isBlank):
		return errorAt("/ask", "a word is empty")
	}
	wanted := slices.Concat(expect.Mentions...)
	if slices.ContainsFunc(slices.Concat(wanted, slices.Concat(expect.NeverMentions...)), isBlank) {
		return errors.New("a mention is empty")
	}
	for _, phrase := range expect.NeverMentions {
		for _, wording := range phrase {
			if slices.Contains(wanted, wording) {
				return fmt.Errorf(`%.60q is in both "mentions" and "never_mentions"`, wording)
			}
		}
	}
	for i, call := range expect.Calls {
		if slices.Contains(expect.NeverCalls, call.Name) {
			return fmt.Errorf(`%.60q is in both "calls" and "never_calls"`, call.Name)
		}
		if err := c.checkExpectedCall(call); err != nil {
			return textfile.At(fmt.Sprintf("/calls/%d", i), err)
		}
	}
	return nil
}

func (c *Case) checkExpectedCall(call ExpectedCall) error {
	if call.Name == "" {
		return errors.New(`the call has no "name"`)
	}
	tool, err := findTool(c.Tools, call.Name)
	if err != nil {
		return textfile.At("/name", err)
	}
	// A suggestion from a log grades nothing, and holds whatever keys a model sent.
	if c.Origin != nil && c.Expect.Unconfirmed {
		return nil
	}
	err = checkMatchers(call.Arguments, tool)
	// An imported expectation may hold an undeclared argument that a model really sent.
	if err == nil && c.Origin == nil {
		err = checkArgumentNames(call.Arguments, tool)
	}
	if err != nil {
		return textfile.At("/arguments", err)
	}
	return nil
}

// checkMatchers checks arguments that may hold matchers. Tool is nil if it is not known.
func checkMatchers(raw json.RawMessage, tool *contract.Tool) error {
	if !isSet(raw) {
		return nil
	}
	arguments, ok := jsonval.Object(string(raw))
	if !ok {
		return errors.New("must be an object")
	}
	if tool == nil {
		return match.Check(arguments, nil)
	}
	return match.Check(arguments, tool.Schema())
}

// checkArgumentNames catches a typo of a declared argument, which would never match.
func checkArgumentNames(raw json.RawMessage, tool *contract.Tool) error {
	arguments, _ := jsonval.Object(string(raw))
	declared := tool.Schema().Properties()
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		if strings.HasPrefix(key, "$") || tool.Schema().Member(key) != nil {
			continue
		}
		if nearest, ok := textfile.Nearest(key, declared); ok {
			return fmt.Errorf("%s has no argument %q: did you mean %q?", tool.Name, key, nearest)
		}
	}
	return nil
}

// checkFixtures checks fixtures, against tools if those are known.
func checkFixtures(fixtures []Fixture, tools *contract.Set) error {
	for i, fixture := range fixtures {
		if err := fixture.check(tools); err != nil {
			return textfile.At(fmt.Sprintf("/fixtures/%d", i), err)
		}
	}
	return nil
}

func (f Fixture) check(tools *contract.Set) (err error) {
	switch {
	case f.Tool == "":
		return errors.New(`the fixture has no "tool"`)
	case f.Fault == nil && len(f.Result) == 0:
		return errors.New(`the fixture needs a "result" or a "fault"`)
	case f.Fault == nil:
	case f.Fault.Status != 0 && (f.Fault.Status < 400 || f.Fault.Status > 599):
		return errorAt("/fault/status", "must be an HTTP status from 400 to 599")
	case f.Fault.Times < 0:
		return errorAt("/fault/times", "must not be negative")
	case f.Fault.Times == 0 && len(f.Result) > 0:
		return errorAt("/result", `this is never reached, as the fault never ends: give the fault "times"`)
	}
	var tool *contract.Tool
	if tools != nil {
		if tool, err = findTool(tools, f.Tool); err != nil {
			return textfile.At("/tool", err)
		}
	}
	if err := checkMatchers(f.When, tool); err != nil {
		return textfile.At("/when", err)
	}
	if tool == nil {
		return nil
	}
	if err := checkArgumentNames(f.When, tool); err != nil {
		return textfile.At("/when", err)
	}
	// YAML reads 12345 as a number, which a tool that takes a string never gets.
	when, _ := jsonval.Object(string(f.When))
	for _, key := range slices.Sorted(maps.Keys(when)) {
		node := tool.Schema().Member(key)
		_, isText := when[key].(string)
		_, isNumber := when[key].(json.Number)
		if isText && !node.Allows("string") || isNumber && !node.Allows("integer") && !node.Allows("number") {
			return errorAt("/when", "%s can never be %.40s: its type is %s", key, jsonval.Encode(when[key]), strings.Join(node.Types(), " or "))
		}
	}
	return nil
}
