package repair

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// What a model is told about a whole call.
const (
	inTextMessage     = "The call was written as text, so it did not run. Send it as a tool call."
	ambiguousMessage  = "The reply mentions a call, but nothing was run. If you meant to make it, send it as a tool call with no other text. If you did not, give your answer again without writing out the call."
	unreadableMessage = "The call was written as text and could not be read: %v. Send it as a tool call, with its arguments in one JSON object."
	malformedMessage  = "The call could not be read: %v. Send it again as valid JSON, with the tool's name and its arguments in one object."
	cutCallMessage    = "The call was cut off at the length limit. Send it again, complete and shorter, with no other text."
	cutReplyMessage   = "The reply was cut off at the length limit. Send only the tool call, or a short answer."
	refusedMessage    = "The reply could not be read as a tool call. Call one of the tools by its exact name, with its arguments in one JSON object."
	emptyMessage      = "The reply was empty. Call one of the tools by its exact name, with its arguments in one JSON object, or answer in words."
)

// emptyList is how some chat templates tell a model to say that it calls nothing.
var emptyList = regexp.MustCompile(`^\s*(?:<\w+>|\[\w+\])?\s*\[\s*\]\s*(?:</\w+>)?\s*$`)

// Judge reads a reply as calls and judges each. It returns nil for plain
// text. With mend, calls that fail are repaired as far as they can be.
func Judge(tools *contract.Set, reply chat.Reply, mend bool) []Call {
	j := judge{tools: tools, mend: mend}
	capped := reply.FinishReason == chat.FinishLength
	var calls []Call
	quoted := len(reply.Calls) > 0 && opensQuotation(reply.Content)
	for i, sent := range reply.Calls {
		if quoted {
			// A server's parser takes call tags wherever they stand, and drops what follows.
			calls = append(calls, j.inText(textCall{Call: sent, ambiguous: true}, false))
			continue
		}
		calls = append(calls, j.native(sent, capped && i == len(reply.Calls)-1))
	}
	if strings.TrimSpace(reply.Swallowed) != "" && !emptyList.MatchString(reply.Swallowed) {
		found := swallowedCalls(tools, reply, capped)
		if len(found)+len(calls) == 0 {
			found = []textCall{{Call: chat.Call{Arguments: reply.Swallowed}, err: errNoName}}
			if capped {
				found[0].err = errCut
			}
		}
		for _, call := range withoutDuplicates(tools, found, calls) {
			calls = append(calls, j.swallowed(call, capped))
		}
	}
	found := callsInText(tools, reply.Content, capped)
	if len(calls) > 0 {
		// Beside real calls, one without tags or inside a sentence is only the model describing them.
		found = withoutDuplicates(tools, slices.DeleteFunc(found, func(call textCall) bool { return !call.tagged || call.inSentence }), calls)
	}
	for _, call := range found {
		calls = append(calls, j.inText(call, capped))
	}
	if len(calls) == 0 {
		return j.withoutCalls(reply)
	}
	undoBackslashGuess(calls)
	return calls
}

// controlEscape matches the escapes that also start a LaTeX command or a folder's name.
var controlEscape = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\[bfnrt]`)

// undoBackslashGuess sends back a call with an unescaped backslash if another
// call of the reply has an escape, which the model may not have meant as one.
func undoBackslashGuess(calls []Call) {
	keptBackslash := func(call Call) bool { return slices.Contains(call.Repairs, backslashFix) }
	if !slices.ContainsFunc(calls, keptBackslash) ||
		!slices.ContainsFunc(calls, func(call Call) bool { return !keptBackslash(call) && controlEscape.MatchString(call.Sent.Arguments) }) {
		return
	}
	for i := range calls {
		if keptBackslash(calls[i]) {
			calls[i].Repaired, calls[i].Repairs, calls[i].Remaining = nil, nil, nil
		}
	}
}

type judge struct {
	tools *contract.Set
	mend  bool
}

// withoutCalls judges a reply in which no call was found.
func (j judge) withoutCalls(reply chat.Reply) []Call {
	text := chat.Call{Arguments: reply.Content}
	switch {
	case reply.FinishReason == chat.FinishLength:
		return []Call{j.failed(text, chat.KindTruncated, cutReplyMessage)}
	case reply.Refusal != "":
		return []Call{j.failed(text, chat.KindUnparsed, refusedMessage)}
	case strings.TrimSpace(reply.Content) == "":
		return []Call{j.failed(text, chat.KindUnparsed, emptyMessage)}
	default:
		return nil
	}
}

func (j judge) toolOf(name string) string {
	if tool := j.tools.Resolve(name); tool != nil {
		return tool.Name
	}
	return chat.UnknownTool
}

// failed is a call with one issue that concerns all of it.
func (j judge) failed(sent chat.Call, kind chat.Kind, message string) Call {
	tool := j.toolOf(sent.Name)
	return Call{Sent: sent, Tool: tool, Issues: []chat.Issue{{Tool: tool, Kind: kind, Message: message}}}
}

// native judges a call that the server returned. If capped, the token cap fell in or just after it.
func (j judge) native(sent chat.Call, capped bool) Call {
	if capped && j.unfinished(sent) {
		return j.failed(sent, chat.KindTruncated, cutCallMessage)
	}
	call := Call{Sent: sent, Tool: j.toolOf(sent.Name)}
	issues, isJSON := j.tools.Validate(sent)
	arguments := trimStart(sent.Arguments)
	call.Issues, call.Readable = issues, isJSON && (arguments == "" || arguments[0] == '{')
	if j.mend && !call.Valid() {
		j.repair(&call, sent)
	}
	return call
}

func (j judge) unfinished(sent chat.Call) bool {
	if strings.TrimSpace(sent.Arguments) == "" {
		tool := j.tools.Resolve(sent.Name)
		return tool == nil || len(schemaOf(tool).Properties()) > 0
	}
	_, _, err := readArguments(sent.Name, sent.Arguments)
	return err != nil
}

// swallowed judges recovered text as the call that the server took it for.
func (j judge) swallowed(found textCall, capped bool) Call {
	if found.ambiguous && found.err == nil && j.tools.Resolve(found.Name) != nil {
		return j.inText(found, capped)
	}
	if found.err != nil {
		return j.unreadable(found, capped, chat.KindMalformedJSON, malformedMessage)
	}
	if len(found.fixes) == 0 {
		return j.native(found.Call, false)
	}
	sent := found.Call
	if found.written != "" {
		sent.Arguments = found.written
	}
	call := j.failed(sent, chat.KindMalformedJSON, fmt.Sprintf(malformedMessage, "JSON allows no "+strings.Join(found.fixes, " or ")))
	if j.tools.Lookup(sent.Name) == nil {
		call.Issues, _ = j.tools.Validate(found.Call)
	}
	if j.mend {
		j.repair(&call, found.Call, found.fixes...)
	}
	return call
}

func (j judge) inText(found textCall, capped bool) Call {
	if found.ambiguous && found.err == nil {
		call := j.failed(found.Call, chat.KindCallInText, ambiguousMessage)
		call.Ambiguous = true
		return call
	}
	if found.err != nil {
		return j.unreadable(found, capped, chat.KindCallInText, unreadableMessage)
	}
	call := j.failed(found.Call, chat.KindCallInText, inTextMessage)
	if j.mend {
		j.repair(&call, found.Call, append([]string{"call in text"}, found.fixes...)...)
	}
	return call
}

func (j judge) unreadable(found textCall, capped bool, kind chat.Kind, format string) Call {
	message := fmt.Sprintf(format, found.err)
	if capped && errors.Is(found.err, errCut) {
		kind, message = chat.KindTruncated, cutCallMessage
	}
	call := j.failed(found.Call, kind, message)
	call.Sent.Name = ""
	call.Ambiguous = found.ambiguous && kind == chat.KindCallInText
	return call
}
