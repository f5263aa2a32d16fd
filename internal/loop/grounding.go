package loop

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

var (
	emailOrURL = regexp.MustCompile(`(?i)[^\s@<>"',;:()]+@[^\s@<>"',;:()]+\.[a-z]{2,}|https?://[^\s<>"']*[^\s<>"'.,;)]`)
	// An id is one word with a run of digits and a letter, or a UUID.
	idValue = regexp.MustCompile(`(?i)^(?:[a-z][\w-]*\d{3}[\w-]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	idField = regexp.MustCompile(`(?:^|[._-])(?i:u?u?ids?)(?:\[\])?$|[a-z](?:Id|ID)s?(?:\[\])?$`)
	// Users leave out a prefix, as in "order 905316" for ORD-905316.
	prefixedID = regexp.MustCompile(`^[a-z]+[-_]?(\d\w{3,})$`)
)

// guess is an email, id or URL of a retry that nothing grounds.
type guess struct {
	call  *repair.Call
	place jsonval.Place
	value string
}

// guesses lists the emails, ids and URLs of a retry that are neither in the
// conversation nor carried over from the first attempt.
func guesses(retry, first Attempt, conversation []chat.Message) []guess {
	var supplied []guess
	for i, call := range retry.Calls {
		jsonval.Walk(arguments(call), func(place jsonval.Place, value any) {
			for _, identifier := range identifiers(place.Field, value) {
				supplied = append(supplied, guess{&retry.Calls[i], place, identifier})
			}
		})
	}
	if len(supplied) == 0 {
		return nil
	}
	var known, said strings.Builder
	for _, message := range conversation {
		if message.Role == chat.User {
			said.WriteString(message.Content + "\n")
		}
		known.WriteString(message.Content + "\n")
		for _, call := range message.Calls {
			known.WriteString(call.Arguments + "\n")
		}
	}
	for _, call := range first.Calls {
		known.WriteString(call.Sent.Arguments + "\n")
	}
	text, usersText := strings.ToLower(known.String()), strings.ToLower(said.String())
	return slices.DeleteFunc(supplied, func(g guess) bool {
		value := strings.ToLower(g.value)
		parts := prefixedID.FindStringSubmatch(value)
		return holdsWhole(text, value) || parts != nil && holdsWhole(usersText, parts[1])
	})
}

// groundedKeyword marks the issue of a guess, which breaks no schema keyword.
const groundedKeyword = "grounded"

// refuse makes the guess an issue of its call, unless the value has one already.
func (g guess) refuse() {
	if slices.ContainsFunc(g.call.Open(), func(issue chat.Issue) bool { return issue.Pointer == g.place.Pointer }) {
		return
	}
	issue := chat.Issue{
		Tool: g.call.Tool, Field: g.place.Field, Pointer: g.place.Pointer, Kind: chat.KindOther, Keyword: groundedKeyword,
		Message: fmt.Sprintf("%s: got %.80q, which the user has not given; ask the user for it", g.place.Field, g.value),
	}
	if g.call.Repaired != nil {
		g.call.Remaining = append(g.call.Remaining, issue)
	} else {
		g.call.Issues = append(g.call.Issues, issue)
	}
}

// guessedFields names the fields whose values were refused as guesses.
func guessedFields(batch []repair.Call) []string {
	var fields []string
	for _, call := range batch {
		for _, issue := range call.Open() {
			if issue.Keyword == groundedKeyword && !slices.Contains(fields, issue.Field) {
				fields = append(fields, issue.Field)
			}
		}
	}
	return fields
}

// holdsWhole reports whether lower-case text has value other than as part of a
// longer number or word: an id that was cut to fit a pattern is another id.
func holdsWhole(text, value string) bool {
	for from := 0; value != ""; from++ {
		at := strings.Index(text[from:], value)
		if at < 0 {
			return false
		}
		from += at
		end := from + len(value)
		// The letter of a JSON escape such as \n is no part of a word.
		startsWhole := from == 0 || !sameRun(text[from-1], text[from]) || strings.HasSuffix(text[:from-1], `\`)
		if startsWhole && (end == len(text) || !sameRun(text[end-1], text[end])) {
			return true
		}
	}
	return true
}

// sameRun knows only ASCII, since other scripts may put no space around an id.
func sameRun(a, b byte) bool {
	within := func(low, high byte) bool { return low <= min(a, b) && max(a, b) <= high }
	return within('0', '9') || within('a', 'z')
}

func identifiers(field string, value any) []string {
	switch value := value.(type) {
	case json.Number:
		if idField.MatchString(field) {
			return []string{value.String()}
		}
	case string:
		if idField.MatchString(field) || idValue.MatchString(value) {
			return []string{value}
		}
		return emailOrURL.FindAllString(value, -1)
	}
	return nil
}
