package repair

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// lifted is a call found in text, with its values untouched.
type lifted struct {
	chat.Call
	// err says why the call could not be read. Arguments then holds all its text.
	err error
	// liberties are the departures from JSON in a dialect that calls for JSON,
	// and written is the text of the arguments with those departures.
	liberties []string
	written   string
	// verbatim means that the arguments stood in the text as one JSON value.
	verbatim bool
	// marked means that a dialect's own markup, outside any code quotation, calls it a call.
	marked bool
}

var (
	errNoName    = errors.New("it names no tool")
	errClosedToo = errors.New("a bracket closes before the last argument")
)

// The markup around calls. A tag without a closer holds to the end of the reply.
var (
	openingTag = regexp.MustCompile(`^(?:<(?:\w+:)?(?:tool_calls?|function_calls?|tool_use|toolcall|TOOLCALL)>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|` +
		`<start_function_call>|<\|(?:python_tag|python_start|tool_calls?|tool_call_start|tool_call_begin|START_ACTION)\|?>|<｜tool▁call▁begin｜>)`)
	closingTag = regexp.MustCompile(`^(?:</(?:\w+:)?(?:tool_calls?|function_calls?|tool_use|toolcall|TOOLCALL)>|\[END_TOOL_REQUEST\]|` +
		`<end_function_call>|<tool_call\|>|<\|(?:python_end|/tool_calls?|tool_call_end|call|eom_id|eot_id|END_ACTION)\|>|<｜tool▁call▁end｜>)`)
	// idleToken is markup that says nothing about calls.
	idleToken = regexp.MustCompile(`^(?:<\|start\|>assistant|<\|channel\|>(?:commentary|final)|<\|\w+\|>|<｜[^｜]+｜>|</s>|</function>|<end_of_turn>)`)
	fence     = regexp.MustCompile("^```+(?:(?:json[5c]?|python|py|xml|tool_code|tool_calls?)\\b|\\w+\\r?\\n)?")
)

// scanner finds the calls in a reply's text, in one pass.
type scanner struct {
	tools *contract.Set
	text  string
	pos   int
	calls []lifted
	// prose is what is neither a call, markup nor thought.
	prose strings.Builder

	// tagged holds between call tags, and expecting while no prose has come since the opening one.
	tagged, expecting bool
	// inRow holds while nothing but separators has come since a call, so that what follows is another.
	inRow bool
	// leads means that the reply began with a call on lines of its own.
	leads bool
	// promised is where an opening tag or a list's comma announced a call that has not come yet, or -1.
	promised int
	// fenced and inline hold inside the two kinds of code quotation, and shown
	// where the opening tag itself was quoted.
	fenced, inline, shown bool
}

// lift returns the calls in text. With swallowed, the text is known to be an attempt at a call.
func lift(tools *contract.Set, text string, swallowed, capped bool) []lifted {
	s := scanner{tools: tools, text: text, tagged: swallowed, expecting: swallowed, promised: -1}
	for s.pos < len(text) {
		s.step()
	}
	if capped && s.promised >= 0 {
		s.addBroken(s.promised, "", errCut)
	}
	return s.meant()
}

func (s *scanner) rest() string { return s.text[s.pos:] }

// takeMatch passes what an anchored pattern matches at the cursor, and returns its groups.
func (s *scanner) takeMatch(pattern *regexp.Regexp) []string {
	parts := pattern.FindStringSubmatch(head(s.rest()))
	if parts != nil {
		s.pos += len(parts[0])
	}
	return parts
}

func (s *scanner) step() {
	char, size := utf8.DecodeRuneInString(s.rest())
	switch {
	case (char == '<' || char == '[') && s.markup():
	case char == '{':
		s.object()
	case char == '`':
		s.backtick()
	case unicode.IsLetter(char) || char == '_':
		s.word()
	default:
		s.punctuation(char)
		s.pos += size
	}
}

func (s *scanner) punctuation(char rune) {
	switch {
	case char == '\n':
		s.inline = false
	case (char == ',' || char == ';') && s.inRow:
		s.promised = s.pos
	case char == ']' && len(s.calls) > 0:
		s.promised = -1
	}
	if !unicode.IsSpace(char) && !strings.ContainsRune(",;[]})>\ufeff", char) {
		s.noteProse(string(char))
	} else if s.prose.Len() > 0 {
		s.prose.WriteByte(' ')
	}
}

func (s *scanner) noteProse(text string) {
	s.prose.WriteString(text)
	s.expecting, s.inRow, s.promised = false, false, -1
}

func (s *scanner) backtick() {
	if s.takeMatch(fence) != nil {
		s.fenced = !s.fenced
		return
	}
	s.inline = !s.inline
	s.pos++
}

// markup reads the tag at the cursor, if it is one that matters.
func (s *scanner) markup() bool {
	start := s.pos
	if s.thought() || s.elementCall() || s.harmonyCall() {
		return true
	}
	switch {
	case s.takeMatch(openingTag) != nil:
		s.open(start)
	case s.takeMatch(closingTag) != nil:
		if s.expecting && s.promised >= 0 && len(s.calls) == 0 && s.prose.Len() == 0 && !strings.Contains(s.text[s.promised:start], "[]") {
			s.add(s.promised, lifted{err: errNoName})
		}
		s.tagged, s.expecting, s.shown, s.inRow, s.promised = false, false, false, false, -1
	default:
		return s.takeMatch(idleToken) != nil
	}
	return true
}

// open handles an opening tag. In the middle of prose, one that no call follows is only mentioned.
func (s *scanner) open(start int) {
	next := trimStart(head(s.rest()))
	name := wordAt(next)
	begins := next == "" || strings.ContainsAny(next[:1], "{[<") || strings.HasPrefix(next, "```") ||
		name != "" && (s.tools.Resolve(name) != nil || afterName.MatchString(next[len(name):]))
	if !begins && (s.prose.Len() > 0 || s.inline) {
		return
	}
	s.tagged, s.expecting, s.shown, s.promised = true, true, s.fenced || s.inline, start
	if !begins && !strings.HasPrefix(trimStart(next[len(name):]), "</") {
		s.addBroken(start, "", errNoName)
	}
}

// thought passes a model's reasoning, whose drafts are not calls.
func (s *scanner) thought() bool {
	if s.inline {
		return false
	}
	size, opened := thoughtAt(s.rest())
	if size > 0 && !opened {
		*s = scanner{tools: s.tools, text: s.text, pos: s.pos, promised: -1}
	}
	s.pos += size
	return size > 0
}

// add records the calls that were read from start up to the cursor.
func (s *scanner) add(start int, calls ...lifted) {
	if after := strings.TrimLeft(head(s.rest()), "}]) \t\r\n"); calls[0].err == nil && strings.HasPrefix(after, ",") {
		if after = trimStart(after[1:]); startsKey(after) {
			s.addBroken(start, calls[0].Name, errClosedToo)
			return
		}
	}
	for _, call := range calls {
		if call.err != nil {
			call.Arguments = strings.TrimSpace(s.text[start:s.pos])
		}
		call.marked = s.tagged && !s.shown
		s.calls = append(s.calls, call)
	}
	if line, _, _ := strings.Cut(head(s.rest()), "\n"); s.prose.Len() == 0 {
		s.leads = !s.inline && !strings.ContainsFunc(line, unicode.IsLetter)
	}
	s.inRow, s.promised = true, -1
}

// addBroken records a call that cannot be read, and passes the rest of it.
func (s *scanner) addBroken(start int, name string, err error) {
	for ; s.pos < len(s.text); s.pos++ {
		if !errors.Is(err, errCut) && s.atBoundary() {
			break
		}
	}
	s.add(start, lifted{Call: chat.Call{Name: name}, err: err})
}

// atBoundary reports whether a broken call must be over at the cursor.
func (s *scanner) atBoundary() bool {
	next := head(s.rest())
	switch next[0] {
	case '<', '[':
		size, _ := thoughtAt(next)
		return size > 0 || closingTag.MatchString(next) || openingTag.MatchString(next)
	case '{':
		parts := envelopeStart.FindStringSubmatch(next)
		return parts != nil && s.tools.Resolve(parts[1]) != nil
	default:
		return s.fenced && strings.HasPrefix(next, "```")
	}
}
