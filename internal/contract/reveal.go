package contract

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
)

// reveal rewrites a tool so that all of its contract survives Ollama: in the
// keywords that are kept, or else in words. The keywords stay too, for servers
// that read them.
func (t *Tool) reveal() chat.Tool {
	schema := flatten(t.root, maxSchemaDepth)
	liftBranchProperties(schema)
	schema.set("type", "object")
	notes := notesOn(schema, true)
	revealProperties(schema)
	for _, r := range t.rules {
		if field := fieldIn(schema, r.Field); field != nil {
			annotate(field, []string{r.Message})
		} else {
			notes = append(notes, join(": ", r.Field, r.Message))
		}
	}
	description := t.Description
	if inner := schema.text("description"); !strings.Contains(description, inner) {
		description = join(" ", description, inner)
	}
	schema.remove("description")
	dropMessages(schema)
	return chat.Tool{Name: t.Name, Description: withNotes(description, notes), Parameters: encodeOrdered(schema)}
}

// fieldIn finds a member in a flat schema by its dotted path.
func fieldIn(schema *object, field string) *object {
	for name := range strings.SplitSeq(field, ".") {
		schema = schema.object("properties").object(name)
	}
	return schema
}

func revealProperties(schema *object) {
	properties := schema.object("properties")
	for name, value := range properties.all() {
		property := as[*object](value)
		if allowsNothing(property) {
			properties.remove(name)
		} else {
			revealField(property)
		}
	}
}

// revealField leaves "items" alone, since Ollama keeps all of it.
func revealField(schema *object) {
	if value, ok := schema.lookup("const"); ok {
		schema.remove("const")
		schema.set("enum", []any{value})
	}
	if !schema.has("anyOf") {
		rename(schema, "oneOf", "anyOf")
	}
	annotate(schema, notesOn(schema, false))
	revealProperties(schema)
	for _, branch := range schema.list("anyOf") {
		revealField(as[*object](branch))
	}
}

// notesOn words what Ollama would drop from one flat schema.
func notesOn(schema *object, root bool) []string {
	var notes []string
	for _, keyword := range constraintKeywords {
		if keyword != "anyOf" || root {
			notes = append(notes, note(schema, keyword))
		}
	}
	return append(distinct(notes), note(schema, "default"))
}

// note is phrase, for a description: empty where it would tell a model nothing.
func note(schema *object, keyword string) string {
	switch {
	case !schema.has(keyword):
		return ""
	case keyword == "default":
		if schema.get(keyword) == nil {
			return ""
		}
		return "default " + show(schema.get(keyword))
	case keyword == "pattern":
		source := schema.text(keyword)
		if phrase(schema, "format") != "" && patternWords(source) == "" {
			return ""
		}
		if patternPhrase(source) == undescribedPattern {
			return "text matching " + clip(source, 400)
		}
	}
	return phrase(schema, keyword)
}

func annotate(schema *object, notes []string) {
	if description := withNotes(schema.text("description"), notes); description != "" {
		schema.set("description", description)
	}
}

func withNotes(description string, notes []string) string {
	notes = slices.DeleteFunc(notes, func(note string) bool { return containsWords(description, note) })
	text := join("; ", mapped(notes, func(note string) string { return strings.TrimSuffix(note, ".") })...)
	if text == "" || description == "" {
		return description + text
	}
	return strings.TrimRight(description, ". \n") + "; " + text
}

// dropMessages removes errorMessage, which is for feedback and would only cost tokens here.
func dropMessages(schema *object) {
	schema.remove("errorMessage")
	eachSubschema(schema, dropMessages)
}
