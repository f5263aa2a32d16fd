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
	afterName  = regexp.MustCompile(`^(?:\[ARGS\]|\[CALL_ID\]|:\d+<|<｜tool▁sep｜>|:[\w.-]+\{|\s*(?:\{|<arg_key>)|\()`)
	joiner     = regexp.MustCompile("^(?:\\[CALL_ID\\]\\w+)?(?:\\[ARGS\\]|:\\d+<\\|tool_call_argument_begin\\|>|<｜tool▁sep｜>)?\\s*(?:```json\\s*)?")
	namePrefix = regexp.MustCompile(`^(?:call:|function<｜tool▁sep｜>)`)

	functionTag  = regexp.MustCompile(`^<(function|invoke)(?:=|\s+name=)["']?([\pL\d_][^\s"'<>{]*)["']?\s*>?`)
	parameterTag = regexp.MustCompile(`^<parameter(?:=|\s+name=)["']?([^"'<>]+?)["']?(?:\s+\w+="\w*")*\s*>`)
	argKeyTag    = regexp.MustCompile(`^<arg_key>\s*([^<>]+?)\s*</arg_key>\s*<arg_value>`)
	harmonyTag   = regexp.MustCompile(`^(?:<\|start\|>assistant|<\|channel\|>\w+)\s*to=([^\s<]+)(?:\s|\w|<\|(?:channel|constrain)\|>)*<\|message\|>`)

	errPositional = errors.New("its arguments have no names")
)

// word reads a word of prose, or a call that starts with the tool's name.
func (s *scanner) word() {
	start := s.pos
	// A server may have removed the tokens around a call that is the whole reply.
	leading := s.prose.Len() == 0 && !s.fenced
	gemma := (s.expecting || leading) && s.takeMatch(namePrefix) != nil && s.text[start] == 'c'
	name := wordAt(s.rest())
	s.pos += len(name)
	known := func() bool { return s.tools.Resolve(name) != nil }
	switch {
	case strings.HasPrefix(s.rest(), "(") && name == "print" && !known():
		s.pos++ // Gemma 3 prints its calls.
	case strings.HasPrefix(s.rest(), "(") && s.startsPythonCall(start, name):
		s.pythonCall(start, name)
	case s.expecting && (known() || afterName.MatchString(head(s.rest()))),
		leading && (strings.HasPrefix(s.rest(), "{") || strings.HasPrefix(s.rest(), "[ARGS]")) && known():
		s.takeMatch(joiner)
		if strings.HasPrefix(s.rest(), "{") {
			s.jsonArguments(start, name, gemma)
		} else {
			s.elementArguments(start, name, argKeyTag, "</arg_value>", "</tool_call>")
		}
	case s.expecting && strings.HasPrefix(trimStart(s.rest()), "</tool_call>"):
		s.add(start, lifted{Call: chat.Call{Name: name, Arguments: "{}"}})
	case name == "functools" && strings.HasPrefix(s.rest(), "["): // Phi-4's marker
	default:
		s.noteProse(s.text[start:s.pos])
	}
}

// startsPythonCall tells a call from code or a name that a sentence mentions.
func (s *scanner) startsPythonCall(start int, name string) bool {
	known := s.tools.Resolve(strings.TrimPrefix(name, "default_api.")) != nil
	before := strings.TrimRight(s.text[max(0, start-64):start], " \t")
	listed := strings.HasSuffix(before, "[")
	line, _, _ := strings.Cut(head(s.rest()), "\n")
	keywords := startsKey(trimStart(head(s.rest())[1:]))
	switch {
	case s.expecting || s.inRow:
		return true
	case !keywords && !strings.HasPrefix(line, "()") && !listed && !strings.HasSuffix(strings.TrimRight(line, " \r`"), ")"):
		return false // A signature, with which a sentence goes on.
	case s.prose.Len() > 0:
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
	s.add(start, lifted{Call: chat.Call{Name: name, Arguments: jsonval.Encode(arguments)}})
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
	if fields := shapeOf(s.tools.Resolve(name)).Properties(); len(fields) == 1 {
		return map[string]any{fields[0]: value}, nil
	}
	return nil, errPositional
}

// jsonArguments reads the object after a name. A dialect with its own notation takes no liberties.
func (s *scanner) jsonArguments(start int, name string, ownNotation bool) {
	r := reader{text: s.text, pos: s.pos}
	value, err := r.value(0)
	written := strings.TrimSpace(s.text[s.pos:r.pos])
	s.pos = r.pos
	if err != nil {
		s.addBroken(start, name, err)
		return
	}
	call := lifted{Call: chat.Call{Name: name, Arguments: written}}
	if len(r.liberties) > 0 {
		call.Arguments = jsonval.Encode(value)
	}
	if !ownNotation {
		call.liberties, call.written = r.liberties, written
	}
	s.add(start, call)
}

// selfMarked reads a call whose own markup stands for call tags.
func (s *scanner) selfMarked(read func()) {
	tagged, shown := s.tagged, s.shown
	if !tagged {
		s.tagged, s.shown = true, s.fenced || s.inline
	}
	read()
	s.tagged, s.shown = tagged, shown
}

func (s *scanner) harmonyCall() bool {
	start := s.pos
	parts := s.takeMatch(harmonyTag)
	if parts != nil {
		s.selfMarked(func() { s.jsonArguments(start, strings.TrimPrefix(parts[1], "functions."), false) })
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
	name, body := parts[2], trimStart(s.rest())
	switch {
	case strings.HasPrefix(body, "{"):
		s.selfMarked(func() { s.jsonArguments(start, name, false) })
	case body == "" || body[0] == '<' || s.expecting:
		s.selfMarked(func() { s.elementArguments(start, name, parameterTag, "</parameter>", "</"+parts[1]+">") })
	default:
		s.noteProse(parts[0])
	}
	return true
}

// elementArguments reads one element for each argument, up to the tag that ends the call.
func (s *scanner) elementArguments(start int, name string, keyTag *regexp.Regexp, valueEnd, callEnd string) {
	arguments, fields := map[string]any{}, shapeOf(s.tools.Resolve(name))
	for {
		s.pos = len(s.text) - len(trimStart(s.rest()))
		parts := s.takeMatch(keyTag)
		if parts == nil {
			break
		}
		key := parts[1]
		text, err := s.elementText(keyTag, valueEnd)
		value := fields.member(fields.keyFor(key)).typed(text)
		if earlier, repeated := arguments[key]; repeated && !jsonval.Equal(earlier, value) {
			err = fmt.Errorf("%.40q is given twice", key)
		}
		if err != nil {
			s.addBroken(start, name, err)
			return
		}
		arguments[key] = value
	}
	if !closingTag.MatchString(head(s.rest())) {
		if !strings.HasPrefix(s.rest(), callEnd) {
			s.addBroken(start, name, (&reader{text: s.rest()}).unexpected())
			return
		}
		s.pos += len(callEnd)
	}
	s.add(start, lifted{Call: chat.Call{Name: name, Arguments: jsonval.Encode(arguments)}})
}

// elementText reads a value, without the line breaks that set it off from its tags.
func (s *scanner) elementText(keyTag *regexp.Regexp, valueEnd string) (string, error) {
	text, after, closed := strings.Cut(s.rest(), valueEnd)
	s.pos = len(s.text) - len(after)
	if !closed {
		return "", errCut
	}
	for i := range len(text) {
		if text[i] == '<' && keyTag.MatchString(head(text[i:])) {
			return "", fmt.Errorf("%s is missing", valueEnd)
		}
	}
	for _, lineBreak := range []string{"\r\n", "\n"} {
		if inner, ok := strings.CutPrefix(text, lineBreak); ok {
			return strings.TrimSuffix(inner, lineBreak), nil
		}
	}
	return text, nil
}
