package contract

import (
	"slices"
	"strings"
	"unicode"
)

// formatCues are the words by which a description states a format.
var formatCues = map[string][]string{
	"date-time": {"iso 8601", "iso8601", "iso-8601", "rfc 3339", "rfc3339", "yyyy-mm-ddthh"},
	"date":      {"iso 8601", "iso8601", "iso-8601", "yyyy-mm-dd"},
	"time":      {"hh:mm:ss"},
	"duration":  {"iso 8601", "iso8601", "iso-8601"},
	"email":     {"email", "emails", "e-mail"},
	"uri":       {"url", "urls", "uri"},
}

// descriptionStates says whether a description already tells a model a constraint of a
// flat schema. It looks for the constraint's own numbers, values and names.
func descriptionStates(description string, schema *object, keyword string) bool {
	mentions := func(words string) bool { return containsWords(description, words) }
	mentionsValue := func(value any) bool {
		return mentions(strings.Trim(string(encodeOrdered(value)), `"`))
	}
	switch {
	case mentions(note(schema, keyword)):
		return true
	case keyword == "format":
		return mentions(schema.text(keyword)) && formatCues[schema.text(keyword)] == nil ||
			slices.ContainsFunc(formatCues[schema.text(keyword)], mentions)
	case keyword == "pattern":
		return strings.Contains(description, strings.Trim(schema.text(keyword), "^$"))
	case keyword == "enum" || keyword == "const":
		return allTrue(mapped(ownEnum(schema), mentionsValue))
	case keyword == "default":
		return strings.Contains(strings.ToLower(description), "default") && mentionsValue(schema.get(keyword))
	default:
		return mentions(schema.number(keyword))
	}
}

// containsWords finds a phrase, in any case, that is not part of a longer word or number.
func containsWords(text, words string) bool {
	text, words = strings.ToLower(text), strings.ToLower(words)
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] <= unicode.MaxASCII &&
			(unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for from := 0; words != ""; from++ {
		i := strings.Index(text[from:], words)
		if i < 0 {
			break
		}
		if from += i; !inWord(from-1) && !inWord(from+len(words)) {
			return true
		}
	}
	return false
}

// describesRule says whether a description repeats a rule's message.
func (t *Tool) describesRule(r rule) bool {
	description := t.Description + " " + t.root.Field(r.Field).outline().text("description")
	return containsWords(description, strings.TrimSuffix(r.Message, "."))
}
