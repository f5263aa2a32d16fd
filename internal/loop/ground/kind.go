package ground

import (
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/loop/ground/english"
)

// kind says how a field's value is compared with the conversation.
type kind int

const (
	// unchecked is a field of which nothing can be said, such as a missing object.
	unchecked kind = iota
	// composed is text that the model is meant to write, such as a title or a query.
	composed
	dateKind
	timeKind
	dateTimeKind
	numberKind
	enumKind
	flagKind
	idKind
	placeKind
	nameKind
	// wordKind is any other short text, such as a category.
	wordKind
)

var (
	composedWords = english.NewSet(`title query q note notes message msg body text content description summary subject comment comments
		prompt reason question keyword keywords topic search term terms sql expression function formula equation command script
		label tag tags caption details instructions feedback section headline answer reply response sentence snippet regex pattern`)
	placeWords = english.NewSet(`city cities town location locations place origin destination area region country state county province
		address street airport station venue neighborhood neighbourhood district where`)
	nameWords = english.NewSet("name names person author artist company team player recipient contact user username customer director actor brand")
	idWords   = english.NewSet("id ids uuid uid guid email emails url uri phone sku isbn iban zip zipcode postcode postal hostname domain")
	idPhrases = english.NewSet("postal_code zip_code phone_number account_number order_number tracking_number email_address")
	idFormats = english.NewSet("email idn-email uri url iri uuid hostname ipv4 ipv6")

	isoDate     = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	isoDateTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d`)
	isoTime     = regexp.MustCompile(`^\d\d:\d\d(:\d\d)?$`)
)

func (f *field) classify() kind {
	types := f.types
	if len(types) != 1 && f.isValid() {
		types = []string{typeOf(f.value)}
	}
	switch {
	case f.node == nil || len(types) != 1:
		return unchecked
	case types[0] == "boolean":
		return flagKind
	case types[0] == "integer" || types[0] == "number":
		if idWords[f.head()] {
			return idKind
		}
		return numberKind
	case types[0] != "string" || slices.ContainsFunc(f.members, isTruthWord):
		return unchecked
	case len(f.members) > 0:
		f.mentionsByTurn = map[*turn][]enumMention{}
		return enumKind
	}
	return f.classifyText()
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case map[string]any, []any:
		return "object"
	}
	return "number"
}

// findShape tells a date or a time by its format, or by a pattern that takes a sample of one.
func (f *field) findShape() kind {
	patterned := f.pattern != "" && !f.node.Accepts("1")
	takes := func(sample string) bool { return patterned && f.node.Accepts(sample) }
	switch {
	case f.format == "date-time" || takes("2026-03-11T14:30:00Z") || takes("2026-03-11T14:30"):
		return dateTimeKind
	case f.format == "date" || takes("2026-03-11") && !takes("2026-03"):
		return dateKind
	case f.format == "time" || takes("14:30") || takes("14:30:00"):
		return timeKind
	}
	return unchecked
}

func (f *field) classifyText() kind {
	value, _ := f.value.(string)
	plain := f.format == "" && f.pattern == ""
	switch {
	case f.shape != unchecked:
		return f.shape
	case plain && isoDateTime.MatchString(value):
		return dateTimeKind
	case plain && (isoDate.MatchString(value) || f.named("date")):
		return dateKind
	case plain && f.named("time") && (isoTime.MatchString(value) || strings.Contains(strings.ToUpper(f.description), "HH:MM")):
		return timeKind
	case f.named("idempotency", "nonce", "request", "correlation") && f.head() != "by":
		return composed
	case f.holdsID(value):
		return idKind
	case f.format != "" || f.pattern != "" && !f.node.Accepts("Two Words") && !f.node.Accepts("two words"):
		// Some other notation, such as a colour or a schedule, into which the model translates.
		return unchecked
	case composedWords[f.head()]:
		return composed
	case placeWords[f.head()] || f.head() == "name" && placeWords.Any(f.words):
		return placeKind
	case len(f.words) == 1 && f.side != neither && placeWords.Any(english.Words(f.description)):
		return placeKind
	case len(strings.Fields(value)) > 8:
		return composed
	case nameWords[f.head()] || f.head() == "by":
		return nameKind
	}
	return wordKind
}

// holdsID reports whether a field holds something that has to be copied exactly.
func (f *field) holdsID(value string) bool {
	return idFormats[f.format] || idWords[f.head()] || idPhrases[strings.ReplaceAll(f.lastWords(), " ", "_")] ||
		strings.Contains(value, "@") && !strings.Contains(value, " ") ||
		f.isCode || len(f.prefix) > 1 || f.pattern != "" && f.named("number", "code", "ref", "reference")
}

func isTruthWord(m enumMember) bool {
	return slices.Contains([]string{"true", "yes"}, strings.ToLower(m.value))
}
