// Package propose turns misses into edits that might mend them, with no model.
// It only guesses: package tune finds out which edits help.
package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// Trial is how a model did on a case.
type Trial struct {
	Case *dataset.Case
	grade.Result
	// Accepted are the calls that got through, and Issues those of the first attempts.
	Accepted []chat.Call
	Issues   []chat.Issue
	// Answer is the closing text.
	Answer string
}

// Candidate is an edit that is worth a try.
type Candidate struct {
	record.Edit
	// Quoted has the ids of the cases whose answers the edit gives away. They
	// say nothing about whether it helps.
	Quoted []string
}

// StandsAlone is true of a set of examples. It bears on every case and slows every
// request, so it must earn its place without the help of other edits.
func (c Candidate) StandsAlone() bool { return strings.HasPrefix(c.After, demonstrationsBegin) }

// FromMisses proposes edits, those for the most misses first. Untried are more
// cases to learn values and words from. A nil policy is not to be edited.
func FromMisses(trials []Trial, untried []*dataset.Case, policy *config.Policy) []Candidate {
	p := proposer{trials: trials, expected: expectedCalls(untried...)}
	for _, trial := range trials {
		p.expected = append(p.expected, expectedCalls(trial.Case)...)
		for _, miss := range trial.Misses {
			p.misses = append(p.misses, record.CaseMiss{Case: trial.Case.ID, Miss: miss})
		}
	}
	if policy != nil {
		p.policySettings(*policy)
	}
	for _, tool := range Tools(trials) {
		p.fieldDescriptions(tool)
		p.toolDescription(tool)
	}
	p.systemLines()
	slices.SortStableFunc(p.candidates, func(a, b Candidate) int { return len(b.Misses) - len(a.Misses) })
	return p.candidates
}

// Tools lists the tools that have a miss, in the order of the trials.
func Tools(trials []Trial) []*contract.Tool {
	var tools []*contract.Tool
	for _, trial := range trials {
		for _, miss := range trial.Misses {
			isListed := slices.ContainsFunc(tools, func(tool *contract.Tool) bool { return tool.Name == miss.Tool })
			if tool := trial.Case.Tools.Lookup(miss.Tool); tool != nil && !isListed {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}

type proposer struct {
	trials     []Trial
	expected   []expectedCall
	misses     []record.CaseMiss
	candidates []Candidate
}

// missesOf lists the misses of some kinds, of one tool or, for "", of any.
func (p *proposer) missesOf(tool string, kinds ...grade.MissKind) []record.CaseMiss {
	return where(p.misses, func(miss record.CaseMiss) bool {
		return miss.Tool != "" && (tool == "" || miss.Tool == tool) && slices.Contains(kinds, miss.Kind)
	})
}

func (p *proposer) trialOf(miss record.CaseMiss) Trial {
	return p.trials[slices.IndexFunc(p.trials, func(trial Trial) bool { return trial.Case.ID == miss.Case })]
}

// add keeps an edit that changes something, and that some miss asks for.
func (p *proposer) add(edit record.Edit, misses []record.CaseMiss, quoted ...string) {
	if len(misses) > 0 && edit.After != edit.Before {
		p.candidates = append(p.candidates, Candidate{Because(edit, misses), quoted})
	}
}

// Because gives an edit the misses that prompted it, of which there must be some.
func Because(edit record.Edit, misses []record.CaseMiss) record.Edit {
	edit.Misses, edit.Why = misses, misses[0].String()
	if len(misses) > 1 {
		edit.Why += fmt.Sprintf(", and %s", english.Plural(len(misses)-1, "more miss", "more misses"))
	}
	return edit
}

// Description is that of a field, or of the tool for "".
func Description(tool *contract.Tool, field string) string {
	if field == "" {
		return tool.Description
	}
	keyword, _ := tool.Schema().Field(field).Keyword("description")
	text, _ := keyword.(string)
	return text
}

// withNote adds a sentence to a description, unless it is empty or there already.
func withNote(tool *contract.Tool, field, note string) record.Edit {
	before := Description(tool, field)
	edit := record.Edit{Kind: record.EditDescription, Tool: tool.Name, Field: field, Before: before, After: before}
	if !strings.Contains(before, note) {
		if before = strings.TrimSpace(before); before != "" && !strings.ContainsAny(before[len(before)-1:], ".!?") {
			before += "."
		}
		edit.After = strings.TrimSpace(before + " " + note)
	}
	return edit
}

func (p *proposer) toolDescription(tool *contract.Tool) {
	note := func(text string, misses []record.CaseMiss, quoted ...string) {
		p.add(withNote(tool, "", text), misses, quoted...)
	}
	unchosen := p.missesOf(tool.Name, grade.MissWrongTool, grade.MissNoCall)
	if words := p.toolCues(tool.Name, unchosen); words != "" {
		note("Use this whenever the user speaks of "+words+".", unchosen)
	}
	if confused := p.missesOf(tool.Name, grade.MissWrongTool); len(confused) > 0 {
		p.warnOff(tool, confused)
		if request := requestOf(p.trialOf(confused[0]).Case); request != "" {
			note(fmt.Sprintf("Use this, not %s, for requests such as %q.", confused[0].Actual, request), confused, confused[0].Case)
		}
	}
	required := where(tool.Schema().Properties(), tool.Schema().Required)
	if needs := english.WordSeries(required, "and"); needs != "" {
		note("Call this as soon as the user has given "+needs+". Its results cannot be known without it.", p.missesOf(tool.Name, grade.MissNoCall))
		note("Call this only once the user has given "+needs+". Until then, ask.", p.missesOf(tool.Name, grade.MissInvented))
	}
	note("Call this only when the user asks for it, and once for each thing asked.", p.missesOf(tool.Name, grade.MissExtraCall))

	misses := p.missesOf(tool.Name, unmetKinds...)
	text, quoted := p.examples(misses, 2)
	note(text, misses, quoted...)
}

// warnOff has the tool that was called by mistake point to the right one.
func (p *proposer) warnOff(right *contract.Tool, confused []record.CaseMiss) {
	wrong := p.trialOf(confused[0]).Case.Tools.Lookup(confused[0].Actual)
	if wrong == nil {
		return
	}
	misses := where(confused, func(miss record.CaseMiss) bool { return miss.Actual == wrong.Name })
	subject := cmp.Or(p.toolCues(right.Name, misses), "what "+right.Name+" does")
	p.add(withNote(wrong, "", fmt.Sprintf("Never use this for %s: call %s instead.", subject, right.Name)), misses)
}

// unmetKinds are the misses of an expected call.
var unmetKinds = []grade.MissKind{grade.MissNoCall, grade.MissWrongTool, grade.MissNotAccepted, grade.MissWrongValue, grade.MissMissing, grade.MissExtra}

func (p *proposer) promptHas(text string) bool {
	return slices.ContainsFunc(p.trials[0].Case.Messages, func(m chat.Message) bool { return m.Role == chat.System && strings.Contains(m.Content, text) })
}

func (p *proposer) systemLines() {
	line := func(text string, misses []record.CaseMiss, quoted ...string) {
		if !p.promptHas(text) {
			p.add(record.Edit{Kind: record.EditSystemPrompt, After: text}, misses, quoted...)
		}
	}
	if len(p.misses) == 0 {
		return
	}
	inText := func(field string) []record.CaseMiss {
		return where(p.misses, func(miss record.CaseMiss) bool { return miss.Tool == "" && miss.Field == field })
	}
	hasCalls := func(miss record.CaseMiss) bool { return len(p.trialOf(miss).Accepted) > 0 }
	line("If the user asks for several things, make one call for each of them, all in the same reply.", where(p.missesOf("", grade.MissNoCall), hasCalls))
	uncalled := slices.DeleteFunc(p.missesOf("", grade.MissNoCall), hasCalls)
	line("Once the user has given every required value, call the tool at once. Do not ask again, and never state a result that no tool returned.", uncalled)
	text, quoted := p.examples(uncalled, 2)
	line(text, uncalled, quoted...)

	unasked := slices.Concat(p.missesOf("", grade.MissInvented), inText(grade.QuestionField))
	line("Before a call, check that the user has given every required value. If one is missing, call nothing: ask for it in one short question.", unasked)
	if len(unasked) > 0 {
		if request := requestOf(p.trialOf(unasked[0]).Case); request != "" {
			line(fmt.Sprintf("Never make a value up. For example, %q lacks a required value, so reply with a question.", request), unasked, unasked[0].Case)
		}
	}
	line("Use what the user said in every turn, not only the last.", p.missesOf("", grade.MissMissing))
	line("Leave out every optional argument that the user did not ask for.", p.missesOf("", grade.MissExtra))
	needless := p.missesOf("", grade.MissExtraCall)
	line("Make only the calls that the request needs. If it needs none, answer in text.", needless)
	text, quoted = p.examples(needless, 2)
	line(text, needless, quoted...)
	if text, quoted = p.demonstrations(); text == "" {
		text, quoted = p.examples(p.misses, 6)
	}
	if !p.promptHas(demonstrationsBegin) {
		line(text, p.misses, quoted...)
	}
	line("In your answer, give the facts that the tools returned. If a tool failed, say so, and make nothing up.", inText(grade.AnswerField))
}

// settings are the policy's settings that might mend each kind of miss.
var settings = []struct {
	name  string
	value any
	kinds []grade.MissKind
}{
	{"repair", true, []grade.MissKind{grade.MissNotAccepted}},
	{"decoding", config.Constrained, []grade.MissKind{grade.MissNotAccepted}},
	{"second_look", true, []grade.MissKind{grade.MissNoCall}},
	{"nudge", true, []grade.MissKind{grade.MissNoCall, grade.MissNotAccepted}},
	{"act_on_doubts", true, []grade.MissKind{grade.MissWrongValue, grade.MissMissing, grade.MissExtra, grade.MissInvented}},
	{"grounded", true, []grade.MissKind{grade.MissInvented}},
	{"reveal", true, []grade.MissKind{grade.MissNotAccepted, grade.MissWrongValue}},
}

func (p *proposer) policySettings(policy config.Policy) {
	current := jsonval.Raw(jsonval.Encode(policy))
	for _, setting := range settings {
		unset := "false"
		if setting.value != true {
			unset = `"free"`
		}
		edit := record.Edit{Kind: record.EditPolicy, Field: setting.name, Before: cmp.Or(string(current.Get(setting.name)), unset), After: jsonval.Encode(setting.value)}
		p.add(edit, p.missesOf("", setting.kinds...))
	}
	if policy.Retries == 0 {
		p.add(record.Edit{Kind: record.EditPolicy, Field: "retries", Before: "0", After: "3"}, p.missesOf("", grade.MissNotAccepted))
	}
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
