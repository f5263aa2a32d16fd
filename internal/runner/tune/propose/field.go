package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// ForField proposes descriptions for one field from its misses alone, the likeliest first.
func ForField(tool *contract.Tool, field string, misses []grade.Miss) []record.Edit {
	var p proposer
	for _, miss := range misses {
		p.misses = append(p.misses, record.CaseMiss{Miss: miss})
	}
	if tool != nil && hasField(tool, field) {
		p.fieldDescription(tool, field, p.misses)
	}
	slices.SortStableFunc(p.candidates, func(a, b Candidate) int { return len(b.Misses) - len(a.Misses) })
	edits := make([]record.Edit, len(p.candidates))
	for i, candidate := range p.candidates {
		edits[i] = candidate.Edit
	}
	return edits
}

func hasField(tool *contract.Tool, field string) bool {
	return field != "" && tool.Schema().Field(field) != nil
}

func (p *proposer) fieldDescriptions(tool *contract.Tool) {
	byField := map[string][]record.CaseMiss{}
	var fields []string
	add := func(field string, miss record.CaseMiss) {
		if byField[field] == nil {
			fields = append(fields, field)
		}
		byField[field] = append(byField[field], miss)
	}
	for _, miss := range p.missesOf(tool.Name, grade.MissWrongValue, grade.MissMissing, grade.MissExtra) {
		add(miss.Field, miss)
	}
	// A call that did not get through is blamed on the field that failed first.
	for _, miss := range p.missesOf(tool.Name, grade.MissNotAccepted) {
		if issues := where(p.trialOf(miss).Issues, func(issue chat.Issue) bool { return issue.Tool == tool.Name }); len(issues) > 0 {
			add(issues[0].Field, miss)
		}
	}
	for _, field := range fields {
		if !hasField(tool, field) {
			continue
		}
		misses := byField[field]
		p.add(withNote(tool, field, p.usualValues(tool, field)), misses)
		p.add(withNote(tool, field, p.choiceCues(tool, field, misses)), misses)
		p.fieldDescription(tool, field, misses)
		text, quoted := p.valueExamples(misses)
		p.add(withNote(tool, field, text), misses, quoted...)
	}
}

func (p *proposer) fieldDescription(tool *contract.Tool, field string, misses []record.CaseMiss) {
	// Misses that are alike share the note for the first of them.
	for rest := misses; len(rest) > 0; {
		first := rest[0]
		isAlike := func(miss record.CaseMiss) bool { return miss.Kind == first.Kind && miss.Pattern == first.Pattern }
		note, quotes := noteFor(tool, first.Miss)
		var quoted []string
		if quotes {
			quoted = []string{first.Case}
		}
		p.add(withNote(tool, field, note), where(rest, isAlike), quoted...)
		rest = slices.DeleteFunc(slices.Clone(rest), isAlike)
	}
	// Ollama hides formats, patterns and bounds from the model, unless they are in words.
	revealed := withNote(tool, field, "")
	if text := jsonval.Raw(tool.FieldSchema(field, contract.View{Revealed: true})).Get("description").Text(); text != "" {
		revealed.After = text
		p.add(revealed, where(misses, func(miss record.CaseMiss) bool {
			return miss.Kind == grade.MissWrongValue || miss.Kind == grade.MissNotAccepted
		}))
	}
}

var (
	moneyWords = regexp.MustCompile(`(?i)amount|price|cost|fee|refund|payment|dollar|euro|\bcents?\b`)
	factor     = regexp.MustCompile(`^(\d+) times too (small|large)`)
)

// noteFor is a sentence against one miss, or empty. Quotes says that it holds the expected value.
func noteFor(tool *contract.Tool, miss grade.Miss) (note string, quotes bool) {
	switch miss.Kind {
	case grade.MissExtra:
		return "Leave this out unless the user asks for it.", false
	case grade.MissMissing:
		return "Set this whenever the user has given it, in any turn.", false
	case grade.MissWrongValue:
	default:
		return "", false
	}
	switch miss.Pattern {
	case grade.PatternFactor:
		return factorNote(tool, miss), true
	case grade.PatternSwapped:
		return fmt.Sprintf("Do not mix this up with %s.", strings.TrimPrefix(miss.Detail, "swapped with ")), false
	case grade.PatternDays:
		return "Count the day from today's date, and check its weekday.", false
	case grade.PatternYear:
		return "Take the year from today's date, unless the user names another.", false
	case grade.PatternHours:
		return "Use the 24-hour clock and the user's own time zone, with no conversion to UTC.", false
	case grade.PatternSign:
		return fmt.Sprintf("Mind the sign: %s, not %s.", miss.Expected, miss.Actual), true
	case grade.PatternSpelling:
		return fmt.Sprintf("Write it like %s, not %s.", miss.Expected, miss.Actual), true
	case grade.PatternDefault:
		return "Use the default only if the user says nothing about this.", false
	case grade.PatternDescription:
		return "Take it from the user's words, never from this description.", false
	default:
		return fmt.Sprintf("Take it from what the user said. For example, %s.", miss.Expected), true
	}
}

func factorNote(tool *contract.Tool, miss grade.Miss) string {
	parts := factor.FindStringSubmatch(miss.Detail)
	if parts == nil {
		return fmt.Sprintf("Mind the unit: %s, not %s.", miss.Expected, miss.Actual)
	}
	lead, operation := "Mind the unit", "multiply"
	if parts[2] == "large" {
		operation = "divide"
	} else if parts[1] == "100" && moneyWords.MatchString(miss.Field+" "+Description(tool, miss.Field)) {
		lead = "In cents"
	}
	return fmt.Sprintf("%s: %s by %s, so %s becomes %s.", lead, operation, parts[1], miss.Actual, miss.Expected)
}
