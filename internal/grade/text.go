package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"toolmend/internal/dataset"
)

// textMiss is a miss in what the model said. Detail is its whole reason.
func textMiss(field string, kind MissKind, expected, text, detail string) []Miss {
	return []Miss{{Field: field, Kind: kind, Expected: cut(expected, maxValueLength), Actual: cut(text, maxValueLength), Detail: detail}}
}

func questionMisses(ask dataset.Ask, r reply) []Miss {
	if !r.asks() {
		return textMiss(QuestionField, MissMissing, "a question", r.text, "the model did not ask the user")
	}
	if words := strings.Join(ask.Words, ", "); words != "" && !mentions(r.text, ask.Words) {
		return textMiss(QuestionField, MissMissing, words, r.text, "the question has none of: "+words)
	}
	return nil
}

func mentionMisses(expect *dataset.Expect, text string) []Miss {
	var misses []Miss
	for _, phrase := range expect.Mentions {
		if !mentions(text, phrase) {
			misses = append(misses, textMiss(AnswerField, MissMissing, phrase[0], text, fmt.Sprintf("the answer does not mention %q", phrase[0]))...)
		}
	}
	for _, phrase := range expect.NeverMentions {
		if mentions(text, phrase) {
			misses = append(misses, textMiss(AnswerField, MissExtra, "", text, fmt.Sprintf("the answer mentions %q", phrase[0]))...)
		}
	}
	return misses
}

// missedMention says how a final answer fails the mentions, or is empty.
func missedMention(expect *dataset.Expect, text string) string {
	return reason(mentionMisses(expect, text))
}

// shortWord is the length up to which a wording must begin a word, or "id"
// would be found in "provide".
const shortWord = 3

var thousandsSeparator = regexp.MustCompile(`(\d),(\d{3})`)

// mentions ignores case and thousands separators. A wording that starts or
// ends with a digit does not match inside a longer number, or after its
// decimal point. More decimals may follow, since facts are often rounded.
func mentions(text string, wordings []string) bool {
	text = foldText(text)
	return slices.ContainsFunc(wordings, func(wording string) bool {
		wording = foldText(wording)
		for from := 0; wording != ""; from++ {
			at := strings.Index(text[from:], wording)
			if at < 0 {
				return false
			}
			from += at
			end := from + len(wording)
			extendsLeft := digitAt(wording, 0) && (digitAt(text, from-1) || digitAt(text, from-2) && text[from-1] == '.')
			extendsRight := digitAt(wording, len(wording)-1) && digitAt(text, end) && !strings.Contains(wording, ".")
			insideWord := len(wording) <= shortWord && letterAt(wording, 0) && letterAt(text, from-1)
			if !extendsLeft && !extendsRight && !insideWord {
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

func foldText(text string) string {
	text = strings.ReplaceAll(cases.Fold().String(norm.NFC.String(text)), "’", "'")
	// Twice, because neighbouring groups share a digit.
	return thousandsSeparator.ReplaceAllString(thousandsSeparator.ReplaceAllString(text, "$1$2"), "$1$2")
}
