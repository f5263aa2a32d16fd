package generate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxRequestLength = 1000
	// matchedMark replaces a value that was found in a request, so that it cannot match twice.
	matchedMark = "*"
)

var (
	// notARequest is markup, a placeholder, or the voice of an assistant who reports, offers or asks back.
	notARequest = regexp.MustCompile(`(?im)[{}]|<\w|\[[^\]]*\]|^\W*(?:task|sure|certainly|here is|here's)\b|\b(?:i|we)(?:'ve| have) (?:\w+ly )?\w+ed\b|\b(?:has|have) been \w+ed\b|` +
		`\b(?:would you like|do you want|shall i|(?:help|assist) you|(?:have|know|provide|confirm|me) your)\b`)
	// madeUpCode is a number, an address, a quotation or a date in words.
	madeUpCode = regexp.MustCompile(`(?i)\d|@|://|["“']\w[^"”']*["”'](?:\W|$)|\b(?:today|tonight|tomorrow|yesterday|noon|now|` +
		`(?:next|this|last) (?:week|month|year)|(?:mon|tues|wednes|thurs|fri|satur|sun)day|two|three|four|five|ten|hour)\b`)
	digits     = regexp.MustCompile(`\d+`)
	twelveHour = regexp.MustCompile(`(?i)\b(\d\d?)(:\d\d)? ?([ap])\.?m\b`)
	// madeUpName is a capital inside a sentence, other than "I".
	madeUpName = regexp.MustCompile(`[^.!?:\s] +(\p{Lu}\pL+)`)
)

// rejectionReason says why a request cannot stand for its plan, or is empty if it can.
func (d *drafter) rejectionReason(p plan, request string) string {
	if request == "" || len(request) > maxRequestLength {
		return "it is empty or too long"
	}
	details := slices.DeleteFunc(p.details(), func(d detail) bool { return isFlag(d) && d.optional })
	// Longer values go first, so that 30 is not found inside 14:30.
	slices.SortStableFunc(details, func(a, b detail) int { return len(d.valueText(b)) - len(d.valueText(a)) })
	rest := twelveHour.ReplaceAllStringFunc(request, toTwentyFourHours)
	for _, detail := range details {
		// Two dates may share one year, as in "from May 3 to May 7, 2026".
		if at, _, ok := d.dateValue(detail); ok && !strings.Contains(request, strconv.Itoa(at.Year())) {
			return fmt.Sprintf("it lacks the year of %s", detail.label)
		}
		for _, wording := range d.valuePatterns(detail) {
			at := wording.FindStringSubmatchIndex(rest)
			if at == nil {
				return fmt.Sprintf("it lacks %s %s", detail.label, d.valueText(detail))
			}
			rest = rest[:at[2]] + matchedMark + rest[at[3]:]
		}
	}
	if notARequest.MatchString(rest) {
		return "it is not a user's request"
	}
	return d.findMadeUp(p, rest)
}

// findMadeUp says what a request has made up, given the rest of it without its values.
func (d *drafter) findMadeUp(p plan, rest string) string {
	// Words from the tool's description and from the plan's values were given to the model.
	known := strings.ToLower(p.tool.Name + " " + p.tool.Description)
	given := known
	for _, detail := range p.details() {
		given += " " + detail.label + " " + strings.ToLower(d.valueText(detail))
	}
	for _, word := range exampleWords.FindAllString(strings.ToLower(rest), -1) {
		if !strings.Contains(given, word) {
			return fmt.Sprintf("it copies %q from an example", word)
		}
	}
	if p.omitted == "" {
		// Another number may contradict an expected one: "until 16:00, for 8 minutes".
		for _, number := range digits.FindAllString(rest, -1) {
			if !slices.Contains(digits.FindAllString(given, -1), number) {
				return "it adds the number " + number
			}
		}
		return ""
	}
	namesSomething := slices.ContainsFunc(madeUpName.FindAllStringSubmatch(rest, -1), func(name []string) bool {
		return !strings.Contains(known, strings.ToLower(name[1]))
	})
	if namesSomething || madeUpCode.MatchString(rest) {
		return "it may give " + p.omitted + ", which was to be left out"
	}
	return ""
}

func toTwentyFourHours(clock string) string {
	parts := twelveHour.FindStringSubmatch(clock)
	hour, _ := strconv.Atoi(parts[1])
	if hour < 12 && strings.EqualFold(parts[3], "p") {
		hour += 12
	} else if hour == 12 && strings.EqualFold(parts[3], "a") {
		hour = 0
	}
	return strconv.Itoa(hour) + cmp.Or(parts[2], ":00")
}

// valuePatterns must each be found in a request. Their first group is the value.
func (d *drafter) valuePatterns(detail detail) []*regexp.Regexp {
	if at, hasTime, ok := d.dateValue(detail); ok {
		const ordinal = `(?:st|nd|rd|th)?`
		month, day := at.Month().String(), fmt.Sprint(at.Day())
		date := fmt.Sprintf(`(?i:(?:%s %s|%[2]s (?:of )?%[1]s)(?:,? %[3]d)?)|%s`, month, day+ordinal, at.Year(), at.Format(time.DateOnly))
		if !hasTime {
			return wholeWordPatterns(date)
		}
		return wholeWordPatterns(date, fmt.Sprintf("0?%d:%02d", at.Hour(), at.Minute()))
	}
	switch value := detail.value.(type) {
	case json.Number:
		if unit := detail.unit(); unit != nil {
			return wholeWordPatterns(regexp.QuoteMeta(string(value)) + `(?:\.0+)?[ -]?` + unit.pattern())
		}
		return wholeWordPatterns(regexp.QuoteMeta(string(value)) + `(?:\.0+|st|nd|rd|th)?`)
	case string:
		if detail.isExact() && len(detail.node.Enum()) == 0 {
			return wholeWordPatterns(regexp.QuoteMeta(value))
		}
		return wholeWordPatterns(loosePattern(value))
	default:
		return wholeWordPatterns(loosePattern(strings.TrimSuffix(strings.Join(nameWords(detail.name), " "), "s")) + "s?")
	}
}

// loosePattern matches text in any case, with any punctuation between its words.
func loosePattern(text string) string {
	words := strings.Fields(wordBoundary.ReplaceAllString(text, " "))
	if len(words) == 0 {
		return regexp.QuoteMeta(text)
	}
	return "(?i:" + strings.Join(words, `[^\pL\pN]*`) + ")"
}

// wholeWordPatterns keeps 30 from matching 130, 30.5, 1,030, -30 or 14:30.
func wholeWordPatterns(patterns ...string) []*regexp.Regexp {
	wordings := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		wordings[i] = regexp.MustCompile(`(?:^|[^\p{Latin}\pN.,:-]|\PN[,:])(` + pattern + `)(?:$|[^\p{Latin}\pN.,:]|[.,:](?:$|[^\p{Latin}\pN]))`)
	}
	return wordings
}
