package capture

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/production/redact"
)

// An argument may be a map whose keys are data, such as email addresses. Its
// fields are redacted key by key: as one text, "roles.sam@corp.io.level" would
// pass for a single address.

var builtInRules = new(redact.Rules)

func keysOf(pointer string) []string { return slices.Collect(jsontext.Pointer(pointer).Tokens()) }

// withKeys writes other keys into a dotted field.
func withKeys(field string, old, replacements []string) string {
	var out strings.Builder
	for i, key := range old {
		// An index stands as [] in a field, so it is not found there.
		rest := strings.TrimLeft(field, ".[]")
		if strings.Trim(key, "0123456789") == "" && strings.HasPrefix(field, "[]") {
			out.WriteString("[]")
			field = field[len("[]"):]
		} else if at := strings.Index(field, key); at >= 0 && at <= len(field)-len(rest) {
			out.WriteString(field[:at] + replacements[i])
			field = field[at+len(key):]
		}
	}
	return out.String() + field
}

// publicField writes * for each key that is private by its shape, so that one
// fault has one name whomever it concerns.
func publicField(field, pointer string) string {
	if !strings.ContainsAny(field, "@0123456789") {
		return field
	}
	keys := keysOf(pointer)
	starred := slices.Clone(keys)
	for i, key := range keys {
		if builtInRules.Finds(key) {
			starred[i] = "*"
		}
	}
	return withKeys(field, keys, starred)
}

// addPlace gathers the keys of an issue's or a doubt's place.
func (s *textSet) addPlace(field, pointer *string) {
	if *pointer == "" {
		s.add(field)
		return
	}
	old, keys := keysOf(*pointer), keysOf(*pointer)
	for i, key := range keys {
		const longestIndex = 3
		if len(key) > longestIndex || strings.Trim(key, "0123456789") != "" {
			s.add(&keys[i])
		}
	}
	s.afterwards = append(s.afterwards, func() {
		var redacted jsontext.Pointer
		for _, key := range keys {
			redacted = redacted.AppendToken(key)
		}
		*field, *pointer = withKeys(*field, old, keys), string(redacted)
	})
}

// PublicTally is the capture's tally, with its fields named as in a group. Pass
// nil rules for a capture that has been redacted.
func (c *Capture) PublicTally(rules *redact.Rules) metrics.Tally {
	tally, pointers := c.Tally(), map[string]string{}
	for _, call := range c.First().Calls {
		for _, version := range append(slices.Clip(call.Repaired), call.Sent) {
			arguments, _ := jsonval.Object(version.Arguments)
			jsonval.Walk(arguments, func(place jsonval.Place, _ any) { pointers[place.Field] = place.Pointer })
		}
		for _, issue := range call.Issues {
			pointers[issue.Field] = issue.Pointer
		}
		for _, doubt := range call.Doubts {
			pointers[doubt.Field] = doubt.Pointer
		}
	}
	for _, tool := range tally.Tools {
		for field, counts := range maps.Clone(tool.Fields) {
			public := publicField(field, pointers[field])
			if rules.Apply(&public); public != field {
				sum := tool.Fields[public]
				sum.Add(&counts)
				tool.Fields[public] = sum
				delete(tool.Fields, field)
			}
		}
	}
	return tally
}
