package repair

import (
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// selectCalls decides, by where each call stands and never by the words around
// it, whether the model made it. A call without tags must be the whole reply. A
// tagged one must be outside any sentence or quotation, with no prose after it.
// If one call fails that test, all are ambiguous, so that no part of a batch runs alone.
func (s *scanner) selectCalls() []textCall {
	if len(s.prose) == 0 {
		return s.calls
	}
	prose := string(s.prose)
	tagged := map[callKey]bool{}
	for i, call := range s.calls {
		s.calls[i].inSentence = inSentence(prose[:call.proseBefore])
		if call.tagged {
			tagged[callKeyOf(s.tools, call.Call)] = true
		}
	}
	calls := slices.DeleteFunc(s.calls, func(call textCall) bool {
		if call.tagged || s.swallowed && len(s.calls) == 1 {
			return false
		}
		// JSON or code that names no tool, a signature, or the model describing its tagged calls.
		return s.tools.Resolve(call.Name) == nil && !s.swallowed || tagged[callKeyOf(s.tools, call.Call)] ||
			call.inSentence && (call.err != nil || len(tagged) > 0)
	})
	ambiguous := slices.ContainsFunc(calls, func(call textCall) bool {
		return !call.tagged || call.inSentence || call.proseBefore < s.lastWordEnd
	}) || len(calls) > 0 && inQuotation(prose[:calls[0].proseBefore])
	for i := range calls {
		calls[i].ambiguous = ambiguous
	}
	return calls
}

var (
	// ownLine and sentenceEnd match the end of the prose before a call. Four
	// spaces would make the line a block of code.
	ownLine      = regexp.MustCompile(`[^,，、\s]\s*\n {0,3}\[?\z`)
	sentenceEnd  = regexp.MustCompile(`[.!?。．！？؟۔।॥።։။។]["'”’»」』)）*]* *\z`)
	abbreviation = regexp.MustCompile(`(?:(?:^|\PL)\pL\. ?\pL|\n\s*\d+|\.\.)\. *\z`)
)

// inSentence reports whether a call that follows this prose is part of its last sentence.
func inSentence(before string) bool {
	tail := before[max(0, len(before)-64):]
	if before == "" || ownLine.MatchString(tail) {
		return false
	}
	return !sentenceEnd.MatchString(tail) || abbreviation.MatchString(tail)
}

// openingApostrophe is a single quote at the start of a word, with none after it.
var openingApostrophe = regexp.MustCompile(`(?:^|[\s:(])['‘](?:[^'’]|['’]\pL)*\z`)

// inQuotation reports whether the prose leaves a quotation or a parenthesis open.
func inQuotation(before string) bool {
	count := func(marks string) (n int) {
		for _, mark := range marks {
			n += strings.Count(before, string(mark))
		}
		return n
	}
	// Languages differ in which mark opens, so these are only counted.
	unpaired := func(marks string) bool { return count(marks)%2 == 1 }
	lastLine := before[strings.LastIndex(before, "\n")+1:]
	return slices.ContainsFunc([]string{`"`, "“”„", "«»", "‹›", "「」", "『』"}, unpaired) || count("(（") > count(")）") ||
		openingApostrophe.MatchString(before) || strings.HasPrefix(trimStart(lastLine), ">")
}

var openingMark = regexp.MustCompile("[\\s:：][\"'`“‘„«]\\z|[「『]\\z")

// opensQuotation reports whether a text ends with the mark that opens a quotation.
func opensQuotation(text string) bool {
	text = strings.TrimSpace(text)
	return openingMark.MatchString(text[max(0, len(text)-8):]) && (inQuotation(text) || strings.Count(text, "`")%2 == 1)
}

// callKey is the same for two spellings of one call.
type callKey struct {
	tool      *contract.Tool
	arguments string
}

func callKeyOf(tools *contract.Set, call chat.Call) callKey {
	if object, ok := jsonval.Object(call.Arguments); ok {
		call.Arguments = jsonval.Encode(object)
	}
	return callKey{tools.Resolve(call.Name), call.Arguments}
}

// withoutDuplicates drops each found call that is the text of one already judged.
func withoutDuplicates(tools *contract.Set, found []textCall, judged []Call) []textCall {
	if len(found) == 0 || len(judged) == 0 {
		return found
	}
	unmatched := map[callKey]int{}
	for _, call := range judged {
		unmatched[callKeyOf(tools, call.Sent)]++
	}
	return slices.DeleteFunc(found, func(call textCall) bool {
		key := callKeyOf(tools, call.Call)
		unmatched[key]--
		return unmatched[key] >= 0
	})
}
