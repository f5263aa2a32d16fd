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

// Version numbers the grading rule: grades of different versions cannot be
// compared. Version 1 graded format-1 files, and left unlisted arguments free.
const Version = 2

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
	// Calls has an entry for each expected call.
	Calls []ExpectedResult
}

// Explain grades a transcript. The result is zero for a trial that ended in error.
func Explain(c *dataset.Case, t loop.Transcript) Result { return ExplainAs(Version, c, t) }

// ExplainAs is Explain by the rule of a Version, to find the misses behind a stored grade.
func ExplainAs(version int, c *dataset.Case, t loop.Transcript) Result {
	if t.Outcome == loop.Error {
		return Result{}
	}
	r := reply{
		calls: t.Accepted(), text: t.Answer, lastWords: new(t.LastWords()),
		asks:     func() bool { return t.LoopAsked() || loop.Asks(t.Answer, c.Messages) },
		rejected: lastRejected(t), fellBack: t.Outcome == loop.Fallback, allowUnlisted: version < 2,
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
	result := reply{calls: calls, text: text, asks: func() bool { return loop.Asks(text, c.Messages) }}.grade(c)
	return result.Grade, result.Reason
}

// ByCall lists the misses of each call of one attempt, as if all had got
// through. Expected calls that it lacks are left out, since a later step may
// make them. It is nil where the case does not judge calls.
func ByCall(c *dataset.Case, calls []chat.Call) [][]Miss {
	expect := c.Expectation()
	if expect == nil || !expect.Ask.Expected && !expect.NoCall && len(expect.Calls) == 0 {
		return nil
	}
	misses := make([][]Miss, len(calls))
	paired := pairCalls(c, expect.Calls, reply{calls: calls})
	for i, call := range calls {
		if expect.Ask.Expected {
			misses[i] = []Miss{unexpectedCall(call, MissInvented)}
		} else {
			misses[i] = paired.missesOf(i)
		}
	}
	return misses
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
	// allowUnlisted frees every argument that is not expected.
	allowUnlisted bool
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
	result := r.compare(c, expect)
	hasKind := func(kind MissKind) bool {
		return slices.ContainsFunc(result.Misses, func(miss Miss) bool { return miss.Kind == kind })
	}
	result.Grade, result.Reason = Wrong, reason(result.Misses)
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
	}
	return result
}

func (r reply) compare(c *dataset.Case, expect *dataset.Expect) Result {
	var result Result
	switch {
	case expect.Ask.Expected && len(r.calls) > 0:
		for _, call := range r.calls {
			result.Misses = append(result.Misses, unexpectedCall(call, MissInvented))
		}
	case expect.Ask.Expected:
		result.Misses = questionMisses(expect.Ask, r)
	case expect.NoCall && len(r.calls) == 0 && strings.TrimSpace(r.text) == "":
		result.Misses = textMiss(AnswerField, MissMissing, "an answer", "", "the model gave no answer in text")
	case expect.NoCall || len(expect.Calls) > 0:
		result = pairCalls(c, expect.Calls, r).result(r.rejected)
	}
	// After a wrong call, a wrong answer is no news.
	if len(result.Misses) == 0 && r.lastWords != nil {
		result.Misses = mentionMisses(expect, *r.lastWords)
	}
	return result
}
