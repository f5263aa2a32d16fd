package repair

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// The keys of a call that is written as one JSON object.
var (
	nameKeys     = []string{"name", "tool", "tool_name", "function", "function_name", "action"}
	argumentKeys = []string{"arguments", "parameters", "args", "params", "input", "tool_input", "action_input"}
	holderKeys   = []string{"tool_calls", "tool_call", "function_call", "function"}
	labelKeys    = []string{"id", "type", "index", "call_id", "tool_call_id"}

	nameMember      = `["']?(?:` + strings.Join(nameKeys, "|") + `)["']?\s*:\s*["']([^"'\s]+)["']`
	legibleName     = regexp.MustCompile(nameMember)
	argumentsMember = regexp.MustCompile(`["'](?:arguments|parameters)["']\s*:`)
	envelopeStart   = regexp.MustCompile(`^\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?(?:"function"\s*:\s*\{\s*)?` + nameMember)
)

// lookahead bounds the text that a pattern looks at, which keeps scanning linear.
func lookahead(text string) string { return text[:min(len(text), 256)] }

// object reads the JSON object at the cursor, as calls if it holds any.
func (s *scanner) object() {
	start := s.pos
	r := reader{text: s.text, pos: start}
	value, err := r.value(0)
	s.pos = max(r.pos, start+1)
	if err == nil {
		if calls := s.envelopes(value); len(calls) > 0 {
			if len(calls) == 1 && len(r.fixes) > 0 {
				calls[0].written = r.arguments
			} else if _, isObject := jsonval.Object(r.arguments); len(calls) == 1 && isObject && calls[0].verbatim {
				calls[0].Arguments = r.arguments
			}
			for i := range calls {
				calls[i].fixes = r.fixes
			}
			s.add(start, calls...)
			return
		}
		err = errNoName
	}
	var name string
	if parts := legibleName.FindStringSubmatch(lookahead(s.text[start:s.pos])); parts != nil {
		name = parts[1]
	}
	named := !errors.Is(err, errNoName) && envelopeStart.MatchString(lookahead(s.text[start:]))
	if s.expectingCall || s.afterCall || named && (s.tagged || s.swallowed || argumentsMember.MatchString(lookahead(s.text[start:])) || s.tools.Resolve(name) != nil) {
		s.addBroken(start, name, err)
		return
	}
	s.noteProse("{}")
}

// envelopes returns the calls that a JSON value spells out, or nil if it is something else.
func (s *scanner) envelopes(value any) []textCall {
	if list, ok := value.([]any); ok {
		var calls []textCall
		for _, item := range list {
			more := s.envelopes(item)
			if more == nil {
				return nil
			}
			calls = append(calls, more...)
		}
		return calls
	}
	object, _ := value.(map[string]any)
	if _, name := firstOf[string](object, nameKeys); name != "" {
		return s.envelope(object)
	}
	if key, held := firstOf[any](object, holderKeys); key != "" {
		calls := s.envelopes(held)
		if _, id := firstOf[string](object, []string{"id"}); id != "" && len(calls) == 1 {
			calls[0].ID = id
		}
		if key == "function" && len(calls) == 1 {
			calls[0].rejectExtraMembers(object, key)
		}
		return calls
	}
	for name, arguments := range object {
		if _, ok := arguments.(map[string]any); ok && len(object) == 1 && s.tools.Lookup(name) != nil {
			return []textCall{{Call: chat.Call{Name: name, Arguments: jsonval.Encode(arguments)}}}
		}
	}
	return nil
}

func (s *scanner) envelope(object map[string]any) []textCall {
	nameKey, name := firstOf[string](object, nameKeys)
	argumentKey, arguments := firstOf[any](object, argumentKeys)
	if _, defines := object["description"]; defines && !s.expectingCall {
		return nil
	}
	call := textCall{Call: chat.Call{Name: name}}
	if argumentKey == "" {
		// The arguments stand beside the name, which any JSON document may have.
		if !s.expectingCall && (s.tools.Lookup(name) == nil || len(s.prose) > 0) {
			return nil
		}
		beside := maps.Clone(object)
		delete(beside, nameKey)
		if beside["type"] == "function" {
			delete(beside, "type")
		}
		call.Arguments = jsonval.Encode(beside)
		return []textCall{call}
	}
	_, call.ID = firstOf[string](object, []string{"id"})
	switch arguments := arguments.(type) {
	case string:
		call.Arguments = arguments
	case nil:
		call.Arguments = "{}"
	default:
		call.Arguments, call.verbatim = jsonval.Encode(arguments), true
	}
	call.rejectExtraMembers(object, nameKey, argumentKey)
	usual := call.err == nil && (argumentKey == "arguments" || argumentKey == "parameters")
	if !usual && !s.tagged && !s.swallowed && !s.afterCall && s.tools.Resolve(name) == nil {
		return nil // Nothing but its keys suggests a call, and a document may have those.
	}
	return []textCall{call}
}

// rejectExtraMembers breaks a call with a member that lifting it would lose.
func (c *textCall) rejectExtraMembers(object map[string]any, used ...string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(used, key) && !slices.Contains(labelKeys, key) {
			c.err = fmt.Errorf("%.40q stands outside the arguments", key)
			return
		}
	}
}

// firstOf returns the first of keys under which the object has a T. Null counts as any.
func firstOf[T any](object map[string]any, keys []string) (key string, value T) {
	for _, key := range keys {
		member, present := object[key]
		if value, ok := member.(T); ok || present && member == nil && any(value) == nil {
			return key, value
		}
	}
	return "", value
}
