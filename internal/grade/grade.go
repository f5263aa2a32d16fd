// Package grade judges a transcript against what its case expects, and counts
// it towards the rates.
package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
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

// Trial grades a transcript, and says why if it is not right.
func Trial(c *dataset.Case, t loop.Transcript) (grade Grade, reason string) {
	if t.Outcome == loop.Error {
		return "", ""
	}
	grade, reason = Calls(c, t.Accepted(), t.Answer)
	if t.Outcome == loop.Fallback && (grade == Right || grade == Wrong) {
		return Wrong, "the loop fell back"
	}
	if grade == Right {
		if reason = missedMention(c.Expectation(), t.LastWords()); reason != "" {
			return Wrong, reason
		}
	}
	return grade, reason
}

// Calls grades the calls that got through and the model's own closing text.
func Calls(c *dataset.Case, calls []chat.Call, text string) (grade Grade, reason string) {
	expect := c.Expectation()
	switch {
	case expect == nil:
		return Ungraded, ""
	case expect.Ask.Expected && len(calls) > 0:
		return Invented, calls[0].Name + " got through where a question was expected"
	case expect.Ask.Expected:
		reason = missedQuestion(expect.Ask, text, c.Messages)
	case expect.NoCall && len(calls) > 0:
		reason = calls[0].Name + " got through where no call was expected"
	case expect.NoCall && strings.TrimSpace(text) == "":
		reason = "the model gave no answer in text"
	case len(expect.Calls) > 0:
		reason = missedCalls(c, calls)
	}
	if reason != "" {
		return Wrong, reason
	}
	return Right, ""
}

func missedQuestion(ask dataset.Ask, text string, conversation []chat.Message) string {
	if !loop.Asks(text, conversation) {
		return "the model did not ask the user"
	}
	if len(ask.Words) > 0 && !mentions(text, ask.Words) {
		return "the question has none of: " + strings.Join(ask.Words, ", ")
	}
	return ""
}

func missedMention(expect *dataset.Expect, text string) string {
	for _, phrase := range expect.Mentions {
		if !mentions(text, phrase) {
			return fmt.Sprintf("the answer does not mention %q", phrase[0])
		}
	}
	for _, phrase := range expect.NeverMentions {
		if mentions(text, phrase) {
			return fmt.Sprintf("the answer mentions %q", phrase[0])
		}
	}
	return ""
}

// shortWord is the length up to which a wording must begin a word, or "id"
// would be found in "provide".
const shortWord = 3

var thousandsSeparator = regexp.MustCompile(`(\d),(\d{3})`)

// mentions ignores case and thousands separators. A wording that starts or
// ends with a digit does not match inside a longer number, or after its
// decimal point. More decimals may follow, since facts are often rounded.
func mentions(text string, wordings []string) bool {
	text = plain(text)
	return slices.ContainsFunc(wordings, func(wording string) bool {
		wording = plain(wording)
		for from := 0; wording != ""; from++ {
			at := strings.Index(text[from:], wording)
			if at < 0 {
				return false
			}
			from += at
			end := from + len(wording)
			extendsLeft := digitAt(wording, 0) && (digitAt(text, from-1) || digitAt(text, from-2) && text[from-1] == '.')
			extendsRight := digitAt(wording, len(wording)-1) && digitAt(text, end) && !strings.Contains(wording, ".")
			buried := len(wording) <= shortWord && letterAt(wording, 0) && letterAt(text, from-1)
			if !extendsLeft && !extendsRight && !buried {
				return true
			}
		}
		return false
	})
}

func digitAt(text string, i int) bool {
	return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9'
}

// letterAt takes folded text.
func letterAt(text string, i int) bool {
	return i >= 0 && i < len(text) && 'a' <= text[i] && text[i] <= 'z'
}

func plain(text string) string {
	text = strings.ReplaceAll(cases.Fold().String(norm.NFC.String(text)), "’", "'")
	// Twice, because neighbouring groups share a digit.
	return thousandsSeparator.ReplaceAllString(thousandsSeparator.ReplaceAllString(text, "$1$2"), "$1$2")
}
