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

// textCall is a call found in text, with its values untouched.
type textCall struct {
	chat.Call
	// err says why the call could not be read. Arguments then holds all its text.
	err error
	// fixes name the departures from JSON in a dialect that calls for JSON,
	// and written is the text of the arguments with those departures.
	fixes   []string
	written string
	// verbatim means that the arguments stood in the text as one JSON value.
	verbatim bool
	// tagged means that the call stands in a dialect's call tags, outside any code quotation.
	tagged bool
	// proseBefore is the length of the prose that comes before the call.
	proseBefore int
	// inSentence and ambiguous are set by selectCalls.
	inSentence, ambiguous bool
}

var (
	errNoName      = errors.New("it names no tool")
	errClosedEarly = errors.New("a bracket closes before the last argument")
)

// namespace is what may come before a tag's name: "minimax:", or DeepSeek's "｜DSML｜".
const namespace = `(?:\w+:| ?[｜|]+ ?DSML ?[｜|]+ ?)?`

// The markup around calls. A tag without a closer holds to the end of the reply.
var (
	openingTag = regexp.MustCompile(`^(?:<` + namespace + `(?:tool_calls?|function_calls?|tool_use|toolcall|TOOLCALL)>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|` +
		`<start_function_call>|<\|(?:python_tag|python_start|tool_calls?|tool_call_start|tool_call_begin|START_ACTION)\|?>|<｜tool▁call▁begin｜>)`)
	closingTag = regexp.MustCompile(`^(?:</` + namespace + `(?:tool_calls?|function_calls?|tool_use|toolcall|TOOLCALL)>|\[END_TOOL_REQUEST\]|` +
		`<end_function_call>|<tool_call\|>|<\|(?:python_end|/tool_calls?|tool_call_end|call|eom_id|eot_id|END_ACTION)\|>|<｜tool▁call▁end｜>)`)
	// controlToken is markup that says nothing about calls.
	controlToken = regexp.MustCompile(`^(?:<\|start\|>assistant|<\|channel\|>(?:commentary|final)|<\|\w+\|>|<｜[^｜]+｜>|</s>|</function>|<end_of_turn>)`)
	fence        = regexp.MustCompile("^```+(?:(?:json[5c]?|python|py|xml|tool_code|tool_calls?)\\b|\\w+\\r?\\n)?")
)

// scanner finds the calls in a reply's text, in one pass.
type scanner struct {
	tools *contract.Set
	text  string
	pos   int
	calls []textCall
	// prose is what is neither a call, markup nor thought.
	prose []byte
	// lastWordEnd is the length of prose without the separators at its end, and
	// callsAt its length where the latest run of calls began.
	lastWordEnd, callsAt int
	// swallowed means that the server took the text for a call.
	swallowed bool

	// tagged holds between call tags, and expectingCall while no prose has come since the opening one.
	tagged, expectingCall bool
	// callsAtTag is how many calls came before the last opening tag.
	callsAtTag int
	// afterCall holds while nothing but separators has come since a call, so that what follows is another.
	afterCall bool
	// pendingAt is where an opening tag or a list's comma announced a call that has not come yet, or -1.
	pendingAt int
	// fenced and inline hold inside the two kinds of code quotation, and tagQuoted
	// where the opening tag itself was quoted.
	fenced, inline, tagQuoted bool
}

// callsInText returns the calls in a reply's text.
func callsInText(tools *contract.Set, text string, capped bool) []textCall {
	s := scanner{tools: tools, text: text, pendingAt: -1}
	return s.scan(capped)
}

// swallowedCalls returns the calls in the text that the server took for one,
// which follows the text that it passed on.
func swallowedCalls(tools *contract.Set, reply chat.Reply, capped bool) []textCall {
	s := scanner{tools: tools, text: reply.Swallowed, swallowed: true, pendingAt: -1}
	if prose := Prose(reply.Content); prose != "" {
		s.noteProse(prose + reply.Content[len(strings.TrimRightFunc(reply.Content, unicode.IsSpace)):])
	}
	s.expectingCall = true
	return s.scan(capped)
}

func (s *scanner) scan(capped bool) []textCall {
	for s.pos < len(s.text) {
		s.step()
	}
	if capped && s.pendingAt >= 0 {
		s.addBroken(s.pendingAt, "", errCut)
	}
	return s.selectCalls()
}

func (s *scanner) rest() string { return s.text[s.pos:] }

// takeMatch passes what an anchored pattern matches at the cursor, and returns its groups.
func (s *scanner) takeMatch(pattern *regexp.Regexp) []string {
	parts := pattern.FindStringSubmatch(lookahead(s.rest()))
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
	case (char == ',' || char == ';') && s.afterCall:
		s.pendingAt = s.pos
	case char == ']' && len(s.calls) > 0:
		s.pendingAt = -1
	}
	blockQuote := char == '>' && (s.pos == 0 || s.text[s.pos-1] == '\n')
	if blockQuote || !unicode.IsSpace(char) && !strings.ContainsRune(",;[]})>\ufeff", char) {
		s.noteProse(string(char))
	} else if len(s.prose) > 0 {
		s.prose = utf8.AppendRune(s.prose, char)
	}
}

func (s *scanner) noteProse(text string) {
	s.prose = append(s.prose, text...)
	s.lastWordEnd = len(s.prose)
	s.expectingCall, s.afterCall, s.pendingAt = false, false, -1
}

// markCallStart notes where calls begin, unless no prose has come since the last did.
func (s *scanner) markCallStart() {
	if s.callsAt < s.lastWordEnd {
		s.callsAt = len(s.prose)
	}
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
	if s.skipReasoning() || s.elementCall() || s.harmonyCall() {
		return true
	}
	switch {
	case s.takeMatch(openingTag) != nil:
		s.open(start)
	case s.takeMatch(closingTag) != nil:
		if s.expectingCall && s.pendingAt >= 0 && len(s.calls) == 0 && len(s.prose) == 0 && !strings.Contains(s.text[s.pendingAt:start], "[]") {
			s.add(s.pendingAt, textCall{err: errNoName})
		}
		if s.tagged && !s.tagQuoted && len(s.calls) > s.callsAtTag {
			// Words between a call and its closing tag are no prose to the user.
			s.prose = s.prose[:s.callsAt]
			s.lastWordEnd = min(s.lastWordEnd, s.callsAt)
		}
		s.tagged, s.expectingCall, s.tagQuoted, s.afterCall, s.pendingAt = false, false, false, false, -1
	default:
		return s.takeMatch(controlToken) != nil
	}
	return true
}

// open handles an opening tag. In the middle of prose, one that no call follows is only mentioned.
func (s *scanner) open(start int) {
	next := trimStart(lookahead(s.rest()))
	name := wordAt(next)
	begins := next == "" || strings.ContainsAny(next[:1], "{[<") || strings.HasPrefix(next, "```") ||
		name != "" && (s.tools.Resolve(name) != nil || afterName.MatchString(next[len(name):]))
	if !begins && (len(s.prose) > 0 || s.inline) {
		return
	}
	s.enterTag(start)
	if !begins && !strings.HasPrefix(trimStart(next[len(name):]), "</") {
		s.addBroken(start, "", errNoName)
	}
}

func (s *scanner) enterTag(start int) {
	s.markCallStart()
	s.tagged, s.expectingCall, s.tagQuoted = true, true, s.fenced || s.inline
	s.pendingAt, s.callsAtTag = start, len(s.calls)
}

// skipReasoning passes a model's reasoning, whose drafts are not calls.
func (s *scanner) skipReasoning() bool {
	if s.inline {
		return false
	}
	size, opened := reasoningAt(s.rest())
	if size > 0 && !opened {
		*s = scanner{tools: s.tools, text: s.text, pos: s.pos, swallowed: s.swallowed, pendingAt: -1}
	}
	s.pos += size
	return size > 0
}

// add records the calls that were read from start up to the cursor.
func (s *scanner) add(start int, calls ...textCall) {
	if after := strings.TrimLeft(lookahead(s.rest()), "}]) \t\r\n"); calls[0].err == nil && strings.HasPrefix(after, ",") {
		if after = trimStart(after[1:]); startsKey(after) {
			s.addBroken(start, calls[0].Name, errClosedEarly)
			return
		}
	}
	s.markCallStart()
	for _, call := range calls {
		if call.err != nil {
			call.Arguments = strings.TrimSpace(s.text[start:s.pos])
		}
		call.tagged, call.proseBefore = s.tagged && !s.tagQuoted, s.callsAt
		s.calls = append(s.calls, call)
	}
	s.afterCall, s.pendingAt = true, -1
}

// addBroken records a call that cannot be read, and passes the rest of it.
func (s *scanner) addBroken(start int, name string, err error) {
	for ; s.pos < len(s.text); s.pos++ {
		if !errors.Is(err, errCut) && s.atBoundary() {
			break
		}
	}
	s.add(start, textCall{Call: chat.Call{Name: name}, err: err})
}

// atBoundary reports whether a broken call must be over at the cursor.
func (s *scanner) atBoundary() bool {
	next := lookahead(s.rest())
	switch next[0] {
	case '<', '[':
		size, _ := reasoningAt(next)
		return size > 0 || closingTag.MatchString(next) || openingTag.MatchString(next)
	case '{':
		parts := envelopeStart.FindStringSubmatch(next)
		return parts != nil && s.tools.Resolve(parts[1]) != nil
	default:
		return s.fenced && strings.HasPrefix(next, "```")
	}
}
