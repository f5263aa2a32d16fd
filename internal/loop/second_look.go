package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
	"toolmend/internal/text/typography"
)

const reminder = "Nothing has been done yet: no tool was called. If the request needs %s and has all that it takes, call it now. Otherwise give your answer again."

var (
	refusals = anyPhrase(
		`\b(?:can ?not|can't|won't|will not|unable|not able|not allowed|not permitted|not authori[sz]ed|not going to|must not|mustn't|shouldn't|should not)\b`,
		`\b(?:sorry|apologi[sz]e|unfortunately|afraid|decline|refuse|rather not|against (?:\w+ ){0,2}(?:policy|policies|rules|guidelines))\b`,
		`\b(?:don't|do not) have (?:the |any |a )?(?:access|ability|capabilit|permission|tool|function)`,
		`\b(?:none of the|no (?:suitable|available|such)) (?:\w+ )?(?:tool|function)`,
	)
	confirmations = anyPhrase(
		`\b(?:confirm\w*|approv\w+|permission|consent|authori[sz]\w+|go ahead|go-ahead|proceed|are you (?:sure|certain)|before i)\b`,
		`\b(?:shall|should|may|can) (?:i|we)\b[^.?!]*\?`, `\b(?:like|want|need) (?:me|us) to\b`,
		`\b(?:is|does|would) (?:that|this|it) (?:all )?(?:be |sound |look )?(?:correct|right|ok|okay|alright|good|fine)\b`,
		`\b(?:correct|right|ok|okay)\?`, `\b(?:did|do) you (?:really )?mean\b`,
	)
)

// refusesOrConfirms is true of a refusal and of a request for confirmation. It errs
// towards true, and is so for any reply that is not in English.
func refusesOrConfirms(reply string) bool {
	reply = typography.Plain(reply)
	return refusals.MatchString(reply) || confirmations.MatchString(reply) || !ground.InEnglish(reply)
}

// MayLookAgain reports whether the loop could replace a reply with no call to
// the conversation. If not, such a reply can be shown as it is written.
func (l Loop) MayLookAgain(conversation []chat.Message) bool {
	return l.Policy.SecondLook && endsWithUser(conversation) && ground.Read(conversation, l.Clock).MayHaveCandidates(l.Tools)
}

func endsWithUser(conversation []chat.Message) bool {
	return len(conversation) > 0 && conversation[len(conversation)-1].Role == chat.User
}

// lookAgain gives a reply with no call a second look, where the user has asked
// for what a tool does and has given every value that it requires.
func (t *trial) lookAgain(ctx context.Context, step *Step) error {
	reply := step.Attempts[0].Text
	if !endsWithUser(t.evidence) || refusesOrConfirms(reply) {
		return nil
	}
	candidates := t.conversation().Candidates(t.Tools, reply)
	switch {
	case len(candidates) == 0:
		return nil
	case slices.ContainsFunc(candidates, func(c ground.Candidate) bool { return !c.Tool.Settings.ReadOnly }):
		return t.remind(ctx, step, candidates)
	}
	return t.draft(ctx, step, candidates)
}

// draft writes the call to a read-only tool. The model is asked only for what the
// user's words leave open, with the same messages, which its server has cached.
func (t *trial) draft(ctx context.Context, step *Step, candidates []ground.Candidate) error {
	drafted := chat.Call{Name: candidates[0].Tool.Name}
	if len(candidates) > 1 || len(candidates[0].Open) > 0 {
		if t.noModel {
			return nil
		}
		var choices []json.RawMessage
		for _, c := range candidates {
			choices = append(choices, callSchema(c.Tool.Name, openArguments(c)))
		}
		attempt, err := t.askAsCheck(ctx, step, Draft, anyOf(choices...))
		if err != nil {
			return err
		}
		answer := jsonval.Raw(repair.Prose(attempt.Reply.Content))
		drafted = chat.Call{Name: answer.Get("name").Text(), Arguments: string(answer.Get("arguments"))}
		// A server that ignores the schema may still send a call.
		if len(attempt.Reply.Calls) == 1 {
			drafted = attempt.Reply.Calls[0]
		}
	}
	e, ok := t.newEdit(drafted, nil)
	if !ok || !slices.ContainsFunc(candidates, func(c ground.Candidate) bool { return c.Tool == e.tool }) {
		return nil
	}
	lacking, err := t.resolve(ctx, step, e)
	if err != nil || len(lacking) > 0 || len(e.compare().Untraced) > 0 || len(e.tool.ValidateValue(e.arguments)) > 0 || t.madeBefore(e) {
		return err
	}
	e.id = t.nextCallID()
	step.Outcome, step.Accepted, step.Revisions = Rescued, []chat.Call{e.call()}, e.revisions
	return nil
}

// openArguments is the tool's decoding schema with only the fields that a draft must fill.
func openArguments(c ground.Candidate) json.RawMessage {
	var members, required []string
	jsonval.Raw(c.Tool.DecodingSchema()).Get("properties").Members(func(name string, schema jsonval.Raw) {
		if values, ok := c.Open[name]; ok {
			if len(values) > 0 {
				schema = jsonval.Raw(enumSchema(values))
			}
			members = append(members, jsonval.Encode(name)+":"+string(schema))
			if c.Tool.Schema().Required(name) {
				required = append(required, jsonval.Encode(name))
			}
		}
	})
	return fmt.Appendf(nil, objectLayout, strings.Join(members, ","), strings.Join(required, ","))
}

// madeBefore reports whether the conversation has the same call, from whose result the model may have answered.
func (t *trial) madeBefore(e *edit) bool {
	return slices.ContainsFunc(t.evidence, func(message chat.Message) bool {
		return slices.ContainsFunc(message.Calls, func(call chat.Call) bool {
			arguments, _ := jsonval.Object(call.Arguments)
			return call.Name == e.tool.Name && jsonval.Equal(arguments, e.arguments)
		})
	})
}

// remind tells the model that nothing has run, and leaves the choice to it. A
// call that it then makes is healed like any other.
func (t *trial) remind(ctx context.Context, step *Step, candidates []ground.Candidate) error {
	if t.noModel {
		return nil
	}
	var names []string
	for _, c := range candidates {
		names = append(names, c.Tool.Name)
	}
	prompt := fmt.Sprintf(reminder, strings.Join(names, " or "))
	reply, err := t.askAsCheck(ctx, step, Reminder, nil, historyTurn(step.Attempts[0]), chat.Message{Role: t.Policy.InstructionRole, Content: prompt})
	if err != nil {
		return err
	}
	t.first = nil
	t.judge(reply, reply.Reply)
	if len(reply.Calls) == 0 || repair.Ambiguous(reply.Calls) || reply.Calls[0].Sent.Name == "" {
		return nil
	}
	// A failure here must not show as the trial's own, since the first reply then stands.
	aside := *t
	aside.Watcher = nil
	after, err := aside.runStep(ctx, *reply)
	t.callCount, t.transcript.StandIn = aside.callCount, aside.transcript.StandIn
	step.Checks = step.Checks[:len(step.Checks)-1]
	for _, attempt := range after.Attempts {
		attempt.Purpose, attempt.Succeeds = Reminder, nil
		step.Checks = append(step.Checks, attempt)
	}
	step.Checks = append(step.Checks, after.Checks...)
	if len(after.Accepted) > 0 {
		step.Outcome, step.Accepted, step.Revisions = Rescued, after.Accepted, after.Revisions
	}
	return err
}
