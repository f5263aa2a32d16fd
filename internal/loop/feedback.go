package loop

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/loop/repair"
)

const (
	defaultInstruction = "Call the tool again, and fix only what is wrong. " +
		"If you need a value that the user has not given, ask for it rather than invent it."
	nudgeText        = "Nothing has been done yet: no call has run."
	genericError     = "Error: this call is invalid, and was not run."
	skippedValidCall = "Not run, because another call was invalid. This call is valid: send it again unchanged."
	// maxEchoRunes keeps a reply that rambled to the token cap from filling the context.
	maxEchoRunes = 600
)

// lacksNamedCall reports whether a reply held no call that a tool result could answer.
func lacksNamedCall(attempt Attempt) bool {
	return !slices.ContainsFunc(attempt.Calls, func(call repair.Call) bool { return call.Sent.Name != "" })
}

// historyTurn is an attempt as a turn of the history.
func historyTurn(attempt Attempt) chat.Message {
	message := chat.Message{Role: chat.Assistant}
	switch {
	case len(attempt.Calls) == 0 || repair.Ambiguous(attempt.Calls):
		message.Content = attempt.textForUser()
	case lacksNamedCall(attempt):
		message.Content = clip(cmp.Or(attempt.Calls[0].Sent.Arguments, "(no reply)"))
	default:
		if len(attempt.Reply.Calls) > 0 {
			message.Content = repair.Prose(attempt.Reply.Content)
		}
		for _, call := range attempt.Calls {
			sent := call.Sent
			sent.Name = cmp.Or(sent.Name, "unknown")
			if !call.Valid() && call.Issues[0].Kind == chat.KindTruncated {
				sent.Arguments = clip(sent.Arguments)
			}
			message.Calls = append(message.Calls, sent)
		}
	}
	return message
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxEchoRunes {
		return string(runes[:maxEchoRunes]) + "…"
	}
	return text
}

// feedback answers an attempt: a result for each echoed call, then the instruction.
func (t *trial) feedback(attempt Attempt, echoed []chat.Call, failed []repair.Call, form retryForm, lastRetry bool) []chat.Message {
	if repair.Ambiguous(attempt.Calls) {
		// Anything more would press the model to make a call that it may not have meant.
		return []chat.Message{{Role: t.Policy.InstructionRole, Content: attempt.Calls[0].Issues[0].Message}}
	}
	var messages []chat.Message
	var instruction []string
	if len(attempt.Calls) == 0 {
		instruction = append(instruction, nudgeText)
	}
	for i, call := range attempt.Calls {
		if echoed == nil {
			instruction = append(instruction, t.errorText(call))
		} else {
			messages = append(messages, resultFor(echoed[i], t.errorText(call)))
		}
	}
	if !form.questionOnly {
		instruction = append(instruction, t.advice(failed, form, lastRetry)...)
	}
	if form.instruction != "" {
		instruction = append(instruction, form.instruction)
	}
	return append(messages, chat.Message{Role: t.Policy.InstructionRole, Content: strings.Join(instruction, "\n")})
}

// advice is what the policy adds to help the next call.
func (t *trial) advice(failed []repair.Call, form retryForm, lastRetry bool) []string {
	var lines []string
	if t.Policy.Example && lastRetry {
		lines = append(lines, t.examples(failed)...)
	}
	if t.Policy.Restate {
		lines = append(lines, t.lastRequest()...)
	}
	if t.Policy.Instruction != "" || form.instruction == "" {
		lines = append(lines, cmp.Or(t.Policy.Instruction, defaultInstruction))
	}
	return lines
}

func (t *trial) errorText(call repair.Call) string {
	if len(call.Open()) == 0 {
		return skippedValidCall
	}
	if t.Policy.Feedback == config.Generic {
		return genericError
	}
	lines := []string{"Error, not run:"}
	for _, issue := range call.Open() {
		lines = append(lines, "- "+issue.Message)
	}
	if tool := t.Tools.Lookup(call.Tool); tool != nil && t.Policy.Feedback == config.WithSchema {
		lines = append(lines, "Schema of "+tool.Name+": "+string(tool.FieldSchema("", contract.View{})))
	}
	return strings.Join(lines, "\n")
}

func (t *trial) examples(failed []repair.Call) []string {
	var lines []string
	for _, call := range failed {
		tool := t.Tools.Lookup(call.Tool)
		if len(call.Open()) == 0 || tool == nil || tool.Settings.Example == nil {
			continue
		}
		line := "Valid arguments for " + tool.Name + " look like this, with other values: " + string(tool.Settings.Example)
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// lastRequest quotes the user again, since a small model copies what it read
// last, and that is otherwise its own mistake.
func (t *trial) lastRequest() []string {
	for _, message := range slices.Backward(t.evidence) {
		if message.Role == chat.User {
			return []string{"The user said: " + clip(message.Content)}
		}
	}
	return nil
}
