package capture

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop/repair"
	"toolmend/internal/metrics"
	"toolmend/internal/production/redact"
)

// Redacted returns a copy of the capture in which each private value has one
// stand-in throughout. Only the first turn keeps its conversation. With nil
// rules the text stays as it is.
func (c *Capture) Redacted(rules *redact.Rules) *Capture {
	out := &Capture{Turns: slices.Clone(c.Turns), Ended: c.Ended, Accepted: c.Accepted}
	for i := range out.Turns[1:] {
		out.Turns[i+1].Messages = nil
	}
	if rules == nil {
		return out
	}
	// Stand-ins are dealt in order of appearance. A retry's history starts with
	// its failure's, so the two agree even when they are redacted apart.
	first := out.First()
	texts := textSet{tools: first.Tools}
	definitions := texts.addTools(rules)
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
	rules.Apply(texts.list...)

	tools, intact := definitions.compile(first.Tools)
	for i := range out.Turns {
		turn := &out.Turns[i]
		turn.Tools = tools
		turn.Altered = !turn.reword() || !intact
	}
	return out
}

// textSet gathers the places that hold text, copying what it would otherwise share.
type textSet struct {
	tools *contract.Set
	list  []*string
}

func (s *textSet) add(texts ...*string) { s.list = append(s.list, texts...) }

func (s *textSet) addCalls(calls *[]chat.Call) {
	*calls = slices.Clone(*calls)
	for i := range *calls {
		s.addCall(&(*calls)[i])
	}
}

func (s *textSet) addCall(call *chat.Call) {
	if s.tools == nil || s.tools.Lookup(call.Name) == nil {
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
				// A message may quote part of a value, which no rule would recognise.
				issue.Message = strings.TrimSpace(issue.Field + " " + string(issue.Kind))
				s.add(&issue.Field, &issue.Pointer, &issue.Message)
			}
		}
	}
}

// reword judges a redacted turn again, and gives its issues the messages of
// that judgement. It reports whether the issues are exactly those it had.
func (t *Turn) reword() (same bool) {
	if t.Tools == nil || t.Decoding != "" {
		return true
	}
	fresh := repair.Judge(t.Tools, t.Reply, false)
	same = len(fresh) == len(t.Calls)
	for i := range min(len(fresh), len(t.Calls)) {
		messages := map[chat.Issue][]string{}
		for _, issue := range fresh[i].Issues {
			messages[essence(issue)] = append(messages[essence(issue)], issue.Message)
		}
		same = same && len(fresh[i].Issues) == len(t.Calls[i].Issues)
		for j, issue := range t.Calls[i].Issues {
			if found := messages[essence(issue)]; len(found) > 0 {
				t.Calls[i].Issues[j].Message, messages[essence(issue)] = found[0], found[1:]
			} else {
				same = false
			}
		}
	}
	return same
}

func essence(issue chat.Issue) chat.Issue {
	return chat.Issue{Tool: issue.Tool, Field: issue.Field, Kind: issue.Kind, Keyword: issue.Keyword}
}

// RedactFields redacts the names of a tally's fields, since an argument may be a map whose keys are data.
func RedactFields(rules *redact.Rules, tally metrics.Tally) {
	for _, tool := range tally.Tools {
		fields := make(map[string]metrics.CallCounts, len(tool.Fields))
		for field, counts := range tool.Fields {
			rules.Apply(&field)
			counts.Add(fields[field])
			fields[field] = counts
		}
		tool.Fields = fields
	}
}
