package capture

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/production/redact"
)

// Redacted returns a copy of the capture in which each private value has one
// stand-in throughout. Only the first turn keeps its conversation. With nil
// rules the text stays as it is.
func (c *Capture) Redacted(rules *redact.Rules) *Capture {
	out := new(*c)
	out.Turns = slices.Clone(c.Turns)
	for i := range out.Turns[1:] {
		out.Turns[i+1].Messages = nil
	}
	if rules == nil {
		return out
	}
	first := out.First()
	texts := textSet{tools: first.Tools}
	first.Messages = slices.Clone(first.Messages)
	for i := range first.Messages {
		message := &first.Messages[i]
		texts.add(&message.Content)
		texts.addCalls(&message.Calls)
		texts.add(&message.Thinking)
	}
	for i := range out.Turns {
		texts.addTurn(&out.Turns[i])
	}
	texts.addCalls(&out.Accepted)
	texts.add(&out.Question)
	out.Revisions = slices.Clone(out.Revisions)
	for i := range out.Revisions {
		texts.add(&out.Revisions[i].Field)
	}
	scope := rules.NewScope(first.Tools, texts.called)
	if texts.apply(scope) {
		for i, revision := range out.Revisions {
			out.Revisions[i].Message = withoutValues(revision.Field, string(revision.Action))
		}
	}

	tools, intact := redactTools(first.Tools, rules, scope)
	for i := range out.Turns {
		turn := &out.Turns[i]
		turn.Tools = tools
		turn.Altered = !turn.rewordIssues() || !intact
		turn.rewordDoubts(first.Messages)
	}
	return out
}

// withoutValues stands for a message, which may quote part of a value that no rule would recognise.
func withoutValues(field, kind string) string { return strings.TrimSpace(field + " " + kind) }

// textSet gathers the places that hold text, copying what it would otherwise share.
type textSet struct {
	tools  *contract.Set
	list   []*string
	called []string
	// afterwards puts together what was gathered in parts.
	afterwards []func()
}

func (s *textSet) add(texts ...*string) { s.list = append(s.list, texts...) }

func (s *textSet) apply(scope *redact.Scope) (changed bool) {
	before := make([]string, len(s.list))
	for i, text := range s.list {
		before[i] = *text
	}
	scope.Apply(s.list...)
	for _, finish := range s.afterwards {
		finish()
	}
	return !slices.EqualFunc(before, s.list, func(old string, text *string) bool { return old == *text })
}

func (s *textSet) addCalls(calls *[]chat.Call) {
	*calls = slices.Clone(*calls)
	for i := range *calls {
		s.addCall(&(*calls)[i])
	}
}

func (s *textSet) addCall(call *chat.Call) {
	if s.called = append(s.called, call.Name); s.tools.Lookup(call.Name) == nil {
		s.add(&call.Name)
	}
	s.add(&call.Arguments)
}

func (s *textSet) addTurn(turn *Turn) {
	s.add(&turn.Reply.Content)
	s.addCalls(&turn.Reply.Calls)
	s.add(&turn.Reply.Thinking, &turn.Reply.Swallowed, &turn.Reply.Refusal, &turn.Text)
	turn.Feedback, turn.Previous, turn.Calls = nil, nil, slices.Clone(turn.Calls)
	for i := range turn.Calls {
		call := &turn.Calls[i]
		call.Repairs = slices.Clone(call.Repairs)
		for j := range call.Repairs {
			s.add(&call.Repairs[j])
		}
		s.addCall(&call.Sent)
		s.addCalls(&call.Repaired)
		for _, issues := range []*[]chat.Issue{&call.Issues, &call.Remaining} {
			*issues = slices.Clone(*issues)
			for j := range *issues {
				issue := &(*issues)[j]
				s.addPlace(&issue.Field, &issue.Pointer)
				s.afterwards = append(s.afterwards, func() { issue.Message = withoutValues(issue.Field, string(issue.Kind)) })
			}
		}
		call.Doubts = slices.Clone(call.Doubts)
		for j := range call.Doubts {
			s.addPlace(&call.Doubts[j].Field, &call.Doubts[j].Pointer)
		}
	}
}

// rewordIssues judges a redacted turn again, and gives its issues the messages of
// that judgement. It reports whether the issues are exactly those it had.
func (t *Turn) rewordIssues() (same bool) {
	if t.Tools == nil || t.Decoding != "" {
		return true
	}
	fresh := repair.Judge(t.Tools, t.Reply, false)
	same = len(fresh) == len(t.Calls)
	for i := range min(len(fresh), len(t.Calls)) {
		messages := map[chat.Issue][]string{}
		for _, issue := range fresh[i].Issues {
			messages[issueKey(issue)] = append(messages[issueKey(issue)], issue.Message)
		}
		same = same && len(fresh[i].Issues) == len(t.Calls[i].Issues)
		for j, issue := range t.Calls[i].Issues {
			if found := messages[issueKey(issue)]; len(found) > 0 {
				t.Calls[i].Issues[j].Message, messages[issueKey(issue)] = found[0], found[1:]
			} else {
				same = false
			}
		}
	}
	return same
}

func issueKey(issue chat.Issue) chat.Issue {
	return chat.Issue{Tool: issue.Tool, Field: issue.Field, Kind: issue.Kind, Keyword: issue.Keyword}
}

// rewordDoubts keeps the doubts that were found before redaction, and takes
// their messages from a comparison of the redacted texts.
func (t *Turn) rewordDoubts(conversation []chat.Message) {
	for _, call := range t.Calls {
		if len(call.Doubts) == 0 {
			continue
		}
		fresh := []repair.Call{call}
		if fresh[0].Doubts, fresh[0].Compared = nil, false; t.Tools != nil {
			loop.FindDoubts(t.Tools, conversation, chat.Clock{Now: t.At, Zone: t.Zone}, fresh)
		}
		for i, doubt := range call.Doubts {
			var message string
			for _, found := range fresh[0].Doubts {
				if found.Pointer == doubt.Pointer && found.Kind == doubt.Kind {
					message = found.Message
				}
			}
			call.Doubts[i].Message = cmp.Or(message, withoutValues(doubt.Field, string(doubt.Kind)))
		}
	}
}
