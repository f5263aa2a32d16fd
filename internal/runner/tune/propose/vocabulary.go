package propose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	humanize "github.com/dustin/go-humanize/english"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground/english"
	"toolmend/internal/record"
)

// These edits learn from every search case, tried or not: which values a field
// takes, and which of the users' words point to a tool or to a choice.

const (
	maxValues, maxValueLength = 32, 30
	maxCues                   = 5
)

// expectedCall is a call that a case expects, with one right value for each argument.
type expectedCall struct {
	caseID, tool string
	arguments    map[string]any
	// wanted is the expectation as it is written, with its alternatives.
	wanted any
	// words are those that the user said, without the grammar.
	words []string
}

func expectedCalls(cases ...*dataset.Case) (calls []expectedCall) {
	for _, c := range cases {
		var words []string
		for _, message := range where(c.Messages, func(m chat.Message) bool { return m.Role == chat.User }) {
			words = append(words, where(english.Words(message.Content), func(word string) bool { return len(word) > 2 && !english.FunctionWords[word] })...)
		}
		for _, call := range c.Expectation().AllCalls() {
			value, _ := match.Example(call.Wanted(), c.Tools.Lookup(call.Name).Schema())
			arguments, _ := value.(map[string]any)
			calls = append(calls, expectedCall{c.ID, call.Name, arguments, call.Wanted(), words})
		}
	}
	return calls
}

// valuesOf lists a call's values for a dotted path such as items[].unit.
func (c expectedCall) valuesOf(field string) (values []any) {
	jsonval.Walk(c.arguments, func(place jsonval.Place, value any) {
		if place.Field == field {
			values = append(values, value)
		}
	})
	return values
}

// acceptedValuesOf is valuesOf with every alternative of an $any.
func (c expectedCall) acceptedValuesOf(field string) (values []any) {
	jsonval.Walk(c.wanted, func(place jsonval.Place, value any) {
		if strings.ReplaceAll(place.Field, ".$any[]", "") == field {
			values = append(values, value)
		}
	})
	return values
}

// casesBy has the ids of the cases in which each value or word is found.
type casesBy map[string][]string

func (c casesBy) add(key, caseID string) {
	if !slices.Contains(c[key], caseID) {
		c[key] = append(c[key], caseID)
	}
}

// commonest lists up to limit keys, those of the most cases first.
func (c casesBy) commonest(limit int) []string {
	keys := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(len(c[b])-len(c[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), limit)]
}

// usualValues lists the values of a free-text field, if they recur as those of a category do.
func (p *proposer) usualValues(tool *contract.Tool, field string) string {
	node := tool.Schema().Field(field)
	_, hasFormat := node.Keyword("format")
	_, hasPattern := node.Keyword("pattern")
	if hasFormat || hasPattern || len(node.Enum()) > 0 {
		return ""
	}
	cases, spellings := casesBy{}, map[string]string{}
	for _, call := range where(p.expected, func(call expectedCall) bool { return call.tool == tool.Name }) {
		for _, value := range call.acceptedValuesOf(field) {
			if text, _ := value.(string); text != "" && len(text) <= maxValueLength {
				lower := strings.ToLower(text)
				spellings[lower] = cmp.Or(spellings[lower], text)
				cases.add(spellings[lower], call.caseID)
			}
		}
	}
	values := cases.commonest(maxValues)
	if len(values) < 2 || len(cases[values[0]]) < 2 {
		return ""
	}
	return "For example: " + strings.Join(values, ", ") + "."
}

// cues are the words of two or more cases with a chosen call, of which one has a
// miss, and of no other case among the calls. A word of an argument is no cue.
func cues(calls []expectedCall, isChosen func(expectedCall) bool, misses []record.CaseMiss) []string {
	cases, chosen := casesBy{}, map[string]bool{}
	for _, call := range where(calls, isChosen) {
		chosen[call.caseID] = true
		inArguments := english.Words(jsonval.Encode(slices.Collect(maps.Values(call.arguments))))
		for _, word := range call.words {
			if !slices.Contains(inArguments, word) {
				cases.add(word, call.caseID)
			}
		}
	}
	for _, call := range where(calls, func(call expectedCall) bool { return !chosen[call.caseID] }) {
		for _, word := range call.words {
			delete(cases, word)
		}
	}
	maps.DeleteFunc(cases, func(_ string, ids []string) bool {
		return len(ids) < 2 || !slices.ContainsFunc(misses, func(miss record.CaseMiss) bool { return slices.Contains(ids, miss.Case) })
	})
	return cases.commonest(maxCues)
}

// toolCues is the words that point to a tool, as in "news or headlines", or empty.
func (p *proposer) toolCues(tool string, misses []record.CaseMiss) string {
	return humanize.WordSeries(cues(p.expected, func(call expectedCall) bool { return call.tool == tool }, misses), "or")
}

// choiceCues pairs the members of an enum with the words that point to them, as in
// "chipped (damaged)". The check for doubts reads that form too.
func (p *proposer) choiceCues(tool *contract.Tool, field string, misses []record.CaseMiss) string {
	calls := where(p.expected, func(call expectedCall) bool { return call.tool == tool.Name })
	var pairs []string
	for _, member := range tool.Schema().Field(field).Enum() {
		name, _ := member.(string)
		words := cues(calls, func(call expectedCall) bool { return slices.Contains(call.valuesOf(field), any(name)) }, misses)
		if len(words) > 0 {
			pairs = append(pairs, words[0]+" ("+name+")")
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	return "Users may say " + humanize.WordSeries(pairs, "or") + "."
}
