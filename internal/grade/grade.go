// Package grade judges a transcript against what its case expects, and counts
// it towards the rates.
package grade

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
)

// Rule numbers the grading rule, and each run records it. Raise it with any
// release that can grade a transcript differently by the same expectation: the
// gate then grades older runs again. Format 1 had rule 0.
const Rule = ruleIgnoresTypesetting

// Each rule includes those before it.
const (
	// ruleJudgesUnlisted makes a miss of an argument that is not expected.
	ruleJudgesUnlisted = 1
	// ruleIgnoresTypesetting finds a mention whatever its spaces, hyphens and emphasis.
	ruleIgnoresTypesetting = 2
)

// Grade says whether a trial did the right thing.
type Grade string

// The grades. A trial that ended in error has none.
const (
	Right    Grade = "right"
	Invented Grade = "invented"
	Wrong    Grade = "wrong"
	Ungraded Grade = "ungraded"
)

// Grades lists every grade.
var Grades = []Grade{Right, Invented, Wrong, Ungraded}

// Result is a grade with all that led to it.
type Result struct {
	Grade Grade
	// Reason says why the grade is wrong or invented.
	Reason string
	// Misses is empty unless the grade is wrong or invented, and then never.
	Misses []Miss
	// Calls has an entry for each expected call, and for each optional one that
	// was made. Under any_of they are those of the nearest alternative.
	Calls []ExpectedResult
	// rule is the Rule that it was graded by.
	rule int
}

// Explain grades a transcript. The result is zero for a trial that ended in error.
func Explain(c *dataset.Case, t loop.Transcript) Result { return ExplainAs(Rule, c, t) }

// ExplainAs is Explain by a given Rule, to find the misses behind a stored grade.
func ExplainAs(rule int, c *dataset.Case, t loop.Transcript) Result {
	if t.Outcome == loop.Error {
		return Result{}
	}
	r := reply{
		calls: t.Accepted(), text: t.Answer, lastWords: new(t.LastWords()),
		asks:     func() bool { return t.LoopAsked() || loop.Asks(t.Answer, c.Messages) },
		rejected: lastRejected(t), fellBack: t.Outcome == loop.Fallback, rule: rule,
	}
	return r.grade(c)
}

// Trial is Explain's grade and reason alone.
func Trial(c *dataset.Case, t loop.Transcript) (grade Grade, reason string) {
	result := Explain(c, t)
	return result.Grade, result.Reason
}

// Calls grades the calls that got through and the model's own closing text.
// It does not judge mentions, which need a final answer.
func Calls(c *dataset.Case, calls []chat.Call, text string) (grade Grade, reason string) {
	return gradeCalls(c, calls, text, false)
}

func gradeCalls(c *dataset.Case, calls []chat.Call, text string, loopAsked bool) (grade Grade, reason string) {
	result := reply{rule: Rule, calls: calls, text: text, asks: func() bool { return loopAsked || loop.Asks(text, c.Messages) }}.grade(c)
	return result.Grade, result.Reason
}

// ByCall says where each call of one attempt has misses, as if all had got
// through. Expected calls that it lacks are left out, since a later step may
// make them. It is nil where the case does not judge calls.
func ByCall(c *dataset.Case, calls []chat.Call) [][]Miss {
	if c.Expectation() == nil {
		return nil
	}
	var best [][]Miss
	for _, expect := range c.Expect.Alternatives() {
		if !judgesCalls(expect) && len(expect.NeverCalls) == 0 {
			return nil
		}
		misses := make([][]Miss, len(calls))
		paired := pairCalls(c, expect, reply{rule: Rule, calls: calls})
		for i := range calls {
			misses[i] = paired.placesOf(i)
		}
		if best == nil || severity(slices.Concat(misses...)) < severity(slices.Concat(best...)) {
			best = misses
		}
	}
	return best
}

// judgesCalls reports whether a call that an expectation does not list is a miss.
func judgesCalls(expect dataset.Expect) bool {
	return expect.Ask.Expected || expect.NoCall || len(expect.Calls) > 0
}

// severity orders the alternatives of any_of by how far a trial is from them. A
// wrong argument is nearer than a wrong call or text, and an invented call is farthest.
func severity(misses []Miss) int {
	total := 0
	for _, miss := range misses {
		switch {
		case miss.Kind == MissInvented:
			total += 1_000_000
		case miss.Tool == "" || miss.Field == "":
			total += 1000
		default:
			total++
		}
	}
	return total
}

// reply is what a trial came to.
type reply struct {
	// calls are those that got through, and text is the closing text.
	calls []chat.Call
	text  string
	asks  func() bool
	// lastWords is what mentions are looked for in. Nil skips them.
	lastWords *string
	// rejected is the last call that the loop did not let through, or nil.
	rejected *Miss
	fellBack bool
	rule     int
}

func lastRejected(t loop.Transcript) *Miss {
	for _, step := range slices.Backward(t.Steps) {
		for _, attempt := range slices.Backward(step.Attempts) {
			if len(attempt.Calls) <= len(step.Accepted) {
				continue
			}
			call := attempt.Calls[len(attempt.Calls)-1]
			for _, other := range attempt.Calls {
				if len(other.Open()) > 0 {
					call = other
				}
			}
			miss := unexpectedCall(call.Sent, MissNotAccepted)
			miss.Tool = call.Tool
			return &miss
		}
	}
	return nil
}

func (r reply) grade(c *dataset.Case) Result {
	expect := c.Expectation()
	if expect == nil {
		return Result{Grade: Ungraded}
	}
	var results []Result
	for _, alternative := range expect.Alternatives() {
		results = append(results, r.compare(c, alternative))
	}
	result := slices.MinFunc(results, func(a, b Result) int { return severity(a.Misses) - severity(b.Misses) })
	hasKind := func(kind MissKind) bool {
		return slices.ContainsFunc(result.Misses, func(miss Miss) bool { return miss.Kind == kind })
	}
	result.Grade, result.Reason, result.rule = Wrong, reason(result.Misses), r.rule
	switch {
	case hasKind(MissInvented):
		result.Grade = Invented
	case r.fellBack:
		// The user read the fallback message, so the model's text is not judged.
		result.Misses = slices.DeleteFunc(result.Misses, func(miss Miss) bool { return miss.Tool == "" })
		if !hasKind(MissNotAccepted) {
			result.Misses = append(result.Misses, *cmp.Or(r.rejected, &Miss{Kind: MissNotAccepted}))
		}
		result.Reason = "the loop fell back"
	case len(result.Misses) == 0:
		result.Grade = Right
	case len(results) > 1:
		result.Reason = "no alternative is met; nearest: " + result.Reason
	}
	return result
}

func (r reply) compare(c *dataset.Case, expect dataset.Expect) Result {
	result := pairCalls(c, expect, r).result(r.rejected)
	// After a wrong call, a wrong answer is no news.
	switch {
	case len(result.Misses) > 0:
	case expect.Ask.Expected:
		result.Misses = questionMisses(expect.Ask, r)
	case expect.NoCall && strings.TrimSpace(r.text) == "":
		result.Misses = textMiss(AnswerField, MissMissing, "an answer", "", "the model gave no answer in text")
	}
	if len(result.Misses) == 0 && r.lastWords != nil {
		result.Misses = mentionMisses(r.rule, &expect, *r.lastWords)
	}
	return result
}
