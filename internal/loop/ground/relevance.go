package ground

import (
	"slices"

	"toolmend/internal/contract"
	"toolmend/internal/loop/ground/english"
)

// toolVerbs are words of a tool's name that do not say what it is about.
var toolVerbs = english.NewSet(`get find search list fetch retrieve lookup look check calculate calc compute query show read
	info information data details detail available api tool func function`)

// Candidate is a tool that the user's request asks for, and gives all the required values of.
type Candidate struct {
	Tool *contract.Tool
	// Open holds the fields that the user's words do not settle, so that a model has to
	// fill them, each with the values to choose from. One with none is to be written freely.
	Open map[string][]any
}

// Candidates lists the tools that a reply with no call should have called.
// A tool is left out if another fits the request better, even one that lacks a value.
func (c *Conversation) Candidates(tools *contract.Set, reply string) []Candidate {
	answer := c.readText(reply)
	var best []*checker
	top := 0
	for _, name := range tools.Names() {
		k := c.checker(Call{Tool: tools.Lookup(name)})
		if score := k.relevance(answer); score > top {
			best, top = []*checker{k}, score
		} else if score == top && score > 0 {
			best = append(best, k)
		}
	}
	var candidates []Candidate
	most := 0
	for _, k := range best {
		open, given, ok := k.hasRequiredValues()
		if ok && given > most {
			candidates, most = nil, given
		}
		if ok && given == most {
			candidates = append(candidates, Candidate{k.tool, open})
		}
	}
	return candidates
}

// MayHaveCandidates reports whether Candidates could list a tool, whatever the reply.
func (c *Conversation) MayHaveCandidates(tools *contract.Set) bool {
	if !c.wasAsked() {
		return len(c.Candidates(tools, "")) > 0
	}
	return slices.ContainsFunc(tools.Names(), func(name string) bool {
		_, _, ok := c.checker(Call{Tool: tools.Lookup(name)}).hasRequiredValues()
		return ok
	})
}

// wasAsked reports whether the assistant has been asking the user for values,
// and so has taken the request for a task.
func (c *Conversation) wasAsked() bool {
	return slices.ContainsFunc(c.users, func(t *turn) bool { return t.sinceLastCall && t.question != nil })
}

// relevance counts the tool's words in what was said since the last call. It
// is 0 unless most of those in its name are there.
func (k *checker) relevance(reply *turn) int {
	name := english.Words(k.tool.Name)
	subject := stemsOf(slices.DeleteFunc(slices.Clone(name), func(word string) bool { return toolVerbs[word] }))
	if len(subject) == 0 {
		subject = stemsOf(name)
	}
	// A word counts 2 if the user said it, and 1 for a synonym or a question that the user answered.
	weigh := func(stem string) (weight int) {
		for _, t := range k.users {
			for i := 0; i < len(t.Tokens) && t.sinceLastCall; i++ {
				// "Check-in" and "check in" both say "checkin".
				said := english.Alike(t.stems[i], stem) || english.Stem(t.Tokens[i].Text+t.At(t.Skip(i+1, "-")).Text) == stem
				implied := said || weight == 0 && (english.Related(t.stems[i], stem) || t.question.mentions([]string{stem}))
				switch {
				case !implied || t.Negated(english.Span{From: i, To: i + 1}):
				case said:
					return 2
				default:
					weight = 1
				}
			}
		}
		return weight
	}
	score, named := 0, 0
	for _, stem := range subject {
		weight := weigh(stem)
		score, named = score+4*weight, named+min(weight, 1)
	}
	described := 0
	for _, word := range slices.Compact(slices.Sorted(slices.Values(english.Words(k.tool.Description)))) {
		stem, common := english.LookUp(word)
		// Many tools have a category or a location.
		isField := categoryWords[word] || slices.ContainsFunc(k.fields, func(f *field) bool { return f.named(word) })
		if !common && !toolVerbs[word] && !isField && !slices.Contains(subject, stem) {
			described += weigh(stem)
		}
	}
	option := k.namesOption()
	if named*2 > len(subject) || option && (named*2 == len(subject) || len(subject) == 1) || k.wasAsked() && (named+described > 0 || option) {
		return score + described + 2
	}
	// After questions, a reply that speaks of the tool's results shows what they were for.
	recites := reply.mentions(subject) || slices.ContainsFunc(k.fields, func(f *field) bool {
		return f.kind == enumKind && slices.ContainsFunc(k.enumMentions(f, reply), func(n enumMention) bool { return n.whole && k.isPlainMention(f, n) })
	})
	if recites && k.wasAsked() && len(k.fields) > 0 {
		return 1
	}
	return 0
}

// namesOption reports whether the user named a member of one of the tool's enums, as "a concert" does for a search of events.
func (k *checker) namesOption() bool {
	return slices.ContainsFunc(k.fields, func(f *field) bool { return f.kind == enumKind && k.evidence(f).stated })
}

// hasRequiredValues reports whether the user has said something for every required field.
// Given counts the fields that the user has plainly spoken of.
func (k *checker) hasRequiredValues() (open map[string][]any, given int, ok bool) {
	open = map[string][]any{}
	if !k.canCompare() {
		return nil, 0, false
	}
	for _, f := range k.fields {
		e := k.evidence(f)
		e.readings = slices.DeleteFunc(e.readings, func(r Reading) bool { return r.weak })
		finding, _ := k.finding(f, e)
		if e.stated {
			given++
		}
		isText := f.kind == wordKind || f.kind == nameKind || f.kind == placeKind
		switch {
		case finding.Sure && len(finding.Readings) == 1:
		case !f.required:
			if isText && len(finding.Readings) > 0 {
				open[f.Field] = finding.Values()
			}
		case e.stated && len(e.readings) > 1 && (f.kind == idKind || f.kind == enumKind) && k.tool.Settings.ReadOnly:
			// The user wants several calls, and one draft would answer only a part.
			return nil, 0, false
		case f.kind == composed, f.kind == unchecked && !k.tool.Settings.ReadOnly,
			len(e.readings) > 0 && (f.kind != numberKind || e.stated || len(f.others(numberKind)) == 0):
			open[f.Field] = finding.Values()
		default:
			return nil, 0, false
		}
	}
	return open, given, true
}
