package loop

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
)

var (
	emailOrURL = regexp.MustCompile(`(?i)[^\s@<>"',;:()]+@[^\s@<>"',;:()]+\.[a-z]{2,}|https?://[^\s<>"']*[^\s<>"'.,;)]`)
	// An id is one word with a run of digits and a letter, or a UUID.
	idValue = regexp.MustCompile(`(?i)^(?:[a-z][\w-]*\d{3}[\w-]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	idField = regexp.MustCompile(`(?:^|[._-])(?i:u?u?ids?)(?:\[\])?$|[a-z](?:Id|ID)s?(?:\[\])?$`)
)

// groundedKeyword marks the issue of a guess, which breaks no schema keyword.
const groundedKeyword = "grounded"

// checkGuesses looks for the emails, ids and URLs of a retry that are neither in the
// conversation nor carried over from the first attempt. It flags the trial, and
// under the setting grounded makes each an issue.
func checkGuesses(t *trial, call repair.Call, _ []string) (found checkResult) {
	if t.first == nil {
		return found
	}
	sources := sync.OnceValues(t.guessSources)
	jsonval.Walk(arguments(call), func(place jsonval.Place, value any) {
		for _, guess := range identifiers(place.Field, value) {
			text, usersText := sources()
			if lower := strings.ToLower(guess); ground.HoldsWhole(text, lower) || ground.SaidWithoutPrefix(usersText, lower) {
				continue
			}
			t.flag(Ungrounded)
			if t.Policy.Grounded && !hasIssueAt(call, place.Pointer) {
				found.issues = append(found.issues, chat.Issue{
					Tool: call.Tool, Field: place.Field, Pointer: place.Pointer, Kind: chat.KindOther, Keyword: groundedKeyword,
					Message: fmt.Sprintf("%s: got %.80q, which the user has not given; ask the user for it", place.Field, guess),
				})
			}
			return
		}
	})
	return found
}

// guessSources is, in lower case, all the text that a retry may take a value from, and the user's part of it.
func (t *trial) guessSources() (text, usersText string) {
	var known, said strings.Builder
	for _, message := range t.evidence {
		switch message.Role {
		case chat.User:
			said.WriteString(message.Content + "\n")
		case chat.System:
			message.Content = chat.WithoutExamples(message.Content)
		default:
		}
		known.WriteString(message.Content + "\n")
		for _, call := range message.Calls {
			known.WriteString(call.Arguments + "\n")
		}
	}
	for _, call := range t.first.Calls {
		known.WriteString(call.Sent.Arguments + "\n")
	}
	return strings.ToLower(known.String()), strings.ToLower(said.String())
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

// identifiers lists the ids, emails and URLs in a field's value. The patterns are
// slow, so each is tried only on text that has what it needs.
func identifiers(field string, value any) []string {
	isIDField := strings.Contains(strings.ToLower(field), "id") && idField.MatchString(field)
	switch value := value.(type) {
	case json.Number:
		if isIDField {
			return []string{value.String()}
		}
	case string:
		if isIDField || !strings.ContainsAny(value, " @:.") && strings.ContainsAny(value, "0123456789-") && idValue.MatchString(value) {
			return []string{value}
		}
		if strings.Contains(value, "@") || strings.Contains(value, "://") {
			return emailOrURL.FindAllString(value, -1)
		}
	}
	return nil
}
