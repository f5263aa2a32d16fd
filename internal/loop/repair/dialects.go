package repair

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// The dialects that write the tool's name outside its arguments.
var (
	// afterName is what joins a name to its arguments between call tags:
	// Mistral, Kimi, DeepSeek, Gemma, GLM and Python, in that order.
	afterName  = regexp.MustCompile(`^(?:\[ARGS\]|\[CALL_ID\]|:\d+<|<｜tool▁sep｜>|:[\w.-]+[{(]|\s*(?:\{|<arg_key>|Action Input:)|\()`)
	joiner     = regexp.MustCompile("^(?:\\[CALL_ID\\]\\w+)?(?:\\[ARGS\\]|(?::\\d+)?\\s*<\\|tool_call_argument_begin\\|>|:\\d+|<｜tool▁sep｜>|\\s*Action Input:)?\\s*(?:```json\\s*)?")
	namePrefix = regexp.MustCompile(`^(?:call:|function<｜tool▁sep｜>)`)

	// separator is a token between a name and its arguments. It marks a call as
	// well as an opening tag does, which a server may have removed.
	separator = regexp.MustCompile(`^(?:\[ARGS\]|\[CALL_ID\]|(?::\d+)?\s*<\|tool_call_argument_begin\|>|<｜tool▁sep｜>|\s*<arg_key>)`)
	// gluedObject is what is left of those forms where every token was removed.
	gluedObject = regexp.MustCompile(`^(?::\d+\s*)?\{`)
	// actionLabel opens a call in Command R's and ReAct's forms.
	actionLabel = regexp.MustCompile("^Action:\\s*(?:(?:```(?:json)?\\s*)?\\[?\\s*\\{\\s*\"(?:tool_name|tool_call_id|action|name)\"|[\\w.-]+\\s*\\nAction Input:\\s*\\{)")

	functionTag  = regexp.MustCompile(`^<(` + namespace + `)(function|invoke)(?:=|\s+name=)["']?([\pL\d_][^\s"'<>{]*)["']?\s*>?`)
	parameterTag = regexp.MustCompile(`^<` + namespace + `parameter(?:=|\s+name=)["']?([^"'<>]+?)["']?(?:\s+\w+="\w*")*\s*>`)
	argKeyTag    = regexp.MustCompile(`^<arg_key>\s*([^<>]+?)\s*</arg_key>\s*<arg_value>`)
	harmonyTag   = regexp.MustCompile(`^(?:<\|start\|>assistant|<\|channel\|>\w+)\s*to=([^\s<]+)(?:\s|\w|<\|(?:channel|constrain)\|>)*<\|message\|>`)

	errPositional = errors.New("its arguments have no names")
)

// word reads a word of prose, or a call that starts with the tool's name.
func (s *scanner) word() {
	start := s.pos
	if strings.HasPrefix(s.rest(), "Action:") && !s.tagged && actionLabel.MatchString(lookahead(s.rest())) {
		s.pos += len("Action:")
		s.enterTag(start)
		return
	}
	// A server may have removed the tokens around a call that is the whole reply.
	leading := len(s.prose) == 0 && !s.fenced
	gemma := (s.expectingCall || leading) && s.takeMatch(namePrefix) != nil && s.text[start] == 'c'
	name := wordAt(s.rest())
	s.pos += len(name)
	known := func() bool { return s.tools.Resolve(name) != nil }
	switch {
	case strings.HasPrefix(s.rest(), "(") && name == "print" && !known():
		s.pos++ // Gemma 3 prints its calls.
	case strings.HasPrefix(s.rest(), "(") && s.startsPythonCall(start, name):
		s.pythonCall(start, name)
	case separator.MatchString(lookahead(s.rest())) && (known() || leading || s.afterCall):
		s.asTagged(func() { s.argumentsAfterName(start, name, gemma) })
	case s.expectingCall && (s.tagged && known() || afterName.MatchString(lookahead(s.rest()))),
		leading && gluedObject.MatchString(lookahead(s.rest())) && known():
		s.argumentsAfterName(start, name, gemma)
	case s.expectingCall && strings.HasPrefix(trimStart(s.rest()), "</tool_call>"):
		s.add(start, textCall{Call: chat.Call{Name: name, Arguments: "{}"}})
	case name == "functools" && strings.HasPrefix(s.rest(), "["): // Phi-4's marker
	default:
		s.noteProse(s.text[start:s.pos])
	}
}

func (s *scanner) argumentsAfterName(start int, name string, ownNotation bool) {
	if s.takeMatch(joiner); strings.HasPrefix(s.rest(), "{") {
		s.jsonArguments(start, name, ownNotation)
	} else {
		s.elementArguments(start, name, argKeyTag, "</arg_value>", "</tool_call>")
	}
}

// startsPythonCall tells a call from code or a name that a sentence mentions.
func (s *scanner) startsPythonCall(start int, name string) bool {
	known := s.tools.Resolve(strings.TrimPrefix(name, "default_api.")) != nil
	before := strings.TrimRight(s.text[max(0, start-64):start], " \t")
	listed := strings.HasSuffix(before, "[")
	line, _, _ := strings.Cut(lookahead(s.rest()), "\n")
	keywords := startsKey(trimStart(lookahead(s.rest())[1:]))
	switch {
	case s.expectingCall || s.afterCall:
		return true
	case !keywords && !strings.HasPrefix(line, "()") && !listed && !strings.HasSuffix(strings.TrimRight(line, " \r`"), ")"):
		return false // A signature, with which a sentence goes on.
	case len(s.prose) > 0:
		return known && (keywords || listed || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "print("))
	default:
		return known || keywords && (listed || !s.fenced)
	}
}

func (s *scanner) pythonCall(start int, name string) {
	if bare, ok := strings.CutPrefix(name, "default_api."); ok && s.tools.Resolve(name) == nil {
		name = bare
	}
	r := reader{text: s.text, pos: s.pos + 1, python: true}
	arguments, err := s.pythonArguments(&r, name)
	s.pos = r.pos
	if err != nil {
		s.addBroken(start, name, err)
		return
	}
	s.add(start, textCall{Call: chat.Call{Name: name, Arguments: jsonval.Encode(arguments)}})
}

// pythonArguments reads keywords, or a sole value whose place is beyond doubt.
func (s *scanner) pythonArguments(r *reader, name string) (any, error) {
	if r.skip(); strings.HasPrefix(r.rest(), ")") || startsKey(r.rest()) {
		return r.members(')')
	}
	value, err := r.value(')')
	if err != nil {
		return nil, err
	}
	if r.commas(); !r.take(")") {
		return nil, errPositional
	}
	if _, isObject := value.(map[string]any); isObject {
		return value, nil
	}
	if fields := schemaOf(s.tools.Resolve(name)).Properties(); len(fields) == 1 {
		return map[string]any{fields[0]: value}, nil
	}
	return nil, errPositional
}

// jsonArguments reads the object after a name. A dialect with its own notation needs no fixes.
func (s *scanner) jsonArguments(start int, name string, ownNotation bool) {
	r := reader{text: s.text, pos: s.pos}
	value, err := r.value(0)
	written := strings.TrimSpace(s.text[s.pos:r.pos])
	s.pos = r.pos
	if err != nil {
		s.addBroken(start, name, err)
		return
	}
	call := textCall{Call: chat.Call{Name: name, Arguments: written}}
	if len(r.fixes) > 0 {
		call.Arguments = jsonval.Encode(value)
	}
	if !ownNotation {
		call.fixes, call.written = r.fixes, written
	}
	s.add(start, call)
}

// asTagged reads a call whose own markup stands for call tags.
func (s *scanner) asTagged(read func()) {
	tagged, quoted := s.tagged, s.tagQuoted
	if !tagged {
		s.tagged, s.tagQuoted = true, s.fenced || s.inline
	}
	read()
	s.tagged, s.tagQuoted = tagged, quoted
}

func (s *scanner) harmonyCall() bool {
	start := s.pos
	parts := s.takeMatch(harmonyTag)
	if parts != nil {
		s.asTagged(func() { s.jsonArguments(start, strings.TrimPrefix(parts[1], "functions."), false) })
	}
	return parts != nil
}

// elementCall reads <function=NAME> and <invoke name="NAME">, which hold JSON or parameter elements.
func (s *scanner) elementCall() bool {
	start := s.pos
	parts := s.takeMatch(functionTag)
	if parts == nil {
		return false
	}
	prefix, name, body := "</"+parts[1], parts[3], trimStart(s.rest())
	switch {
	case strings.HasPrefix(body, "{"):
		s.asTagged(func() { s.jsonArguments(start, name, false) })
	case body == "" || body[0] == '<' || s.expectingCall:
		s.asTagged(func() { s.elementArguments(start, name, parameterTag, prefix+"parameter>", prefix+parts[2]+">") })
	default:
		s.noteProse(parts[0])
	}
	return true
}

// elementArguments reads one element for each argument, up to the tag that ends the call.
func (s *scanner) elementArguments(start int, name string, keyTag *regexp.Regexp, valueEnd, callEnd string) {
	arguments, fields := map[string]any{}, schemaOf(s.tools.Resolve(name))
	for {
		s.pos = len(s.text) - len(trimStart(s.rest()))
		parts := s.takeMatch(keyTag)
		if parts == nil {
			break
		}
		key := parts[1]
		text, err := s.elementText(keyTag, valueEnd)
		value := elementValue(parts[0], text, fields.member(fields.keyFor(key)))
		if earlier, repeated := arguments[key]; repeated && !jsonval.Equal(earlier, value) {
			err = fmt.Errorf("%.40q is given twice", key)
		}
		if err != nil {
			s.addBroken(start, name, err)
			return
		}
		arguments[key] = value
	}
	if !closingTag.MatchString(lookahead(s.rest())) {
		if !strings.HasPrefix(s.rest(), callEnd) {
			s.addBroken(start, name, (&reader{text: s.rest()}).unexpected())
			return
		}
		s.pos += len(callEnd)
	}
	s.add(start, textCall{Call: chat.Call{Name: name, Arguments: jsonval.Encode(arguments)}})
}

// elementText reads a value up to its closing tag.
func (s *scanner) elementText(keyTag *regexp.Regexp, valueEnd string) (string, error) {
	text, after, closed := strings.Cut(s.rest(), valueEnd)
	s.pos = len(s.text) - len(after)
	if !closed {
		return "", errCut
	}
	for i := range len(text) {
		if text[i] == '<' && keyTag.MatchString(lookahead(text[i:])) {
			return "", fmt.Errorf("%s is missing", valueEnd)
		}
	}
	return text, nil
}

// elementValue gives the text after a tag its type. DSML's tag says whether it is
// a string. Only Qwen's form sets a value off with line breaks: elsewhere they are data.
func elementValue(tag, text string, want valueSchema) any {
	switch {
	case strings.Contains(tag, ` string="true"`):
		return text
	case strings.Contains(tag, ` string="false"`):
		if value, err := jsonval.Decode(text); err == nil {
			return value
		}
	case strings.HasPrefix(tag, "<parameter="):
		for _, lineBreak := range []string{"\r\n", "\n"} {
			if inner, ok := strings.CutPrefix(text, lineBreak); ok {
				return want.typed(strings.TrimSuffix(inner, lineBreak))
			}
		}
	}
	return want.typed(text)
}
