package generate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A field's name is often all that says what belongs in it. These lists make
// values plausible; only the schema decides whether they are valid.
var (
	plainWords = []string{"harbor", "juniper", "atlas", "meadow", "falcon", "lantern", "orchid", "summit"}
	people     = []string{"Ada Novak", "Omar Haddad", "Mei Tanaka", "Lucas Silva", "Priya Nair", "Jonas Berg"}
	topics     = []string{"Budget review", "Spring launch", "Login timeout", "Supplier audit", "Onboarding plan"}
	remarks    = []string{"The parcel arrived damaged", "Please check the totals", "This is needed by the team", "The page loads slowly"}
	cities     = []string{"Lisbon", "Nairobi", "Osaka", "Denver", "Oslo", "Montreal"}

	valuesByWord = map[string][]string{
		"name": people, "customer": people, "person": people, "author": people, "guest": people, "recipient": people,
		"title": topics, "subject": topics, "topic": topics, "summary": topics, "query": topics, "search": topics,
		"message": remarks, "body": remarks, "text": remarks, "content": remarks, "description": remarks,
		"reason": remarks, "note": remarks, "comment": remarks,
		"city": cities, "location": cities, "origin": cities, "destination": cities,
		"country":  {"Portugal", "Kenya", "Japan", "PT", "KE", "JP"},
		"address":  {"14 Mill Lane", "220 Orchard Road", "7 Canal Street"},
		"street":   {"14 Mill Lane", "220 Orchard Road", "7 Canal Street"},
		"currency": {"EUR", "USD", "JPY"},
		"language": {"French", "Spanish", "German"},
		"path":     {"docs/setup.md", "src/main.go", "reports/march.csv"},
		"file":     {"notes.txt", "budget.csv", "plan.md"},
		"branch":   {"develop", "fix-login", "release-notes"},
		"phone":    {"+12025550143", "+12025550178"},
		"zone":     {"Europe/Lisbon", "Asia/Tokyo"},
		"timezone": {"Europe/Lisbon", "Asia/Tokyo"},
	}
	formatsByWord = map[string]string{"email": "email", "url": "uri", "date": "date", "datetime": "date-time", "timestamp": "date-time"}
	// freeTextWords names text that an assistant may write by itself, without asking.
	freeTextWords = []string{"title", "subject", "topic", "summary", "query", "q", "search", "message", "body", "text",
		"content", "description", "reason", "note", "comment", "prompt"}

	wordStart    = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	wordBoundary = regexp.MustCompile(`[^\pL\pN]+`)
)

// nameWords splits durationMinutes and duration_minutes alike.
func nameWords(name string) []string {
	return strings.Fields(strings.ToLower(wordBoundary.ReplaceAllString(wordStart.ReplaceAllString(name, "$1 $2"), " ")))
}

// headWord is the last word of a name, without a plural's ending.
func headWord(name string) string {
	words := nameWords(name)
	if len(words) == 0 {
		return ""
	}
	if word := words[len(words)-1]; !strings.HasSuffix(word, "ss") {
		return strings.TrimSuffix(word, "s")
	}
	return words[len(words)-1]
}

func (s *sampler) textForName(name string) string {
	word := headWord(name)
	switch values := valuesByWord[word]; {
	case word == "name" && len(nameWords(name)) > 1:
		// A file name is a file, and a project name is no person's.
		return s.textForName(nameWords(name)[0])
	case values != nil:
		return pick(s, values)
	case slices.Contains([]string{"id", "number", "code", "zip", "postcode"}, word):
		return fmt.Sprint(10000 + s.random.IntN(90000))
	default:
		return s.textOfFormat(formatsByWord[word])
	}
}

// typicalRange is where a number of that name tends to lie.
func typicalRange(name string, now time.Time) (from, to, step float64) {
	switch headWord(name) {
	case "year":
		return float64(now.Year() - 5), float64(now.Year() - 1), 1
	case "minute", "second", "duration":
		return 15, 120, 15
	case "id", "number", "amount", "price", "cent":
		return 20, 900, 1
	default:
		return 2, 12, 1
	}
}
