package grade

import (
	"fmt"
	"strings"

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
	if words := strings.Join(ask.Words, ", "); words != "" && !mentions(r.rule, r.text, ask.Words) {
		return textMiss(QuestionField, MissMissing, words, r.text, "the question has none of: "+words)
	}
	return nil
}

func mentionMisses(rule int, expect *dataset.Expect, text string) []Miss {
	var misses []Miss
	for _, phrase := range expect.Mentions {
		if !mentions(rule, text, phrase) {
			misses = append(misses, textMiss(AnswerField, MissMissing, phrase[0], text, fmt.Sprintf("the answer does not mention %q", phrase[0]))...)
		}
	}
	for _, phrase := range expect.NeverMentions {
		if mentions(rule, text, phrase) {
			misses = append(misses, textMiss(AnswerField, MissExtra, "", text, fmt.Sprintf("the answer mentions %q", phrase[0]))...)
		}
	}
	return misses
}
