package match

import (
	"maps"
	"slices"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// Example is one value that meets an expected one, with each matcher's first
// alternative. It reports false where no value is named, as by $regex, and
// leaves such members out of an object. Schema is that of the value.
func Example(want any, schema *contract.Node) (any, bool) {
	return schemaPosition{node: schema}.example(want)
}

func (p schemaPosition) example(want any) (any, bool) {
	if m, ok := p.matcher(want); ok {
		return p.matcherExample(m)
	}
	switch want := want.(type) {
	case map[string]any:
		object := map[string]any{}
		for key, member := range want {
			if value, ok := p.member(key).example(member); ok && key != OnlyKey {
				object[key] = value
			}
		}
		return object, true
	case []any:
		items := make([]any, len(want))
		for i, item := range want {
			var ok bool
			if items[i], ok = p.item(i).example(item); !ok {
				return nil, false
			}
		}
		return items, true
	default:
		return want, true
	}
}

func (p schemaPosition) matcherExample(m matcher) (any, bool) {
	if alternatives, _ := m[anyKey].([]any); len(alternatives) > 0 {
		return p.example(alternatives[0])
	}
	if m.has(unorderedKey) {
		return p.example(m[unorderedKey])
	}
	return m[LiteralKey], m.has(LiteralKey)
}

// Describe puts an expected value in words: `"a" or "b"` for {"$any": ["a", "b"]}.
// Schema is that of the value.
func Describe(want any, schema *contract.Node) string {
	return schemaPosition{node: schema, inFreeObject: schema == nil}.describe(want)
}

func (p schemaPosition) describe(want any) string {
	if m, ok := p.matcher(want); ok {
		return p.describeMatcher(m)
	}
	var parts []string
	switch want := want.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if key != OnlyKey {
				parts = append(parts, jsonval.Encode(key)+":"+p.member(key).describe(want[key]))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for i, item := range want {
			parts = append(parts, p.item(i).describe(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return jsonval.Encode(want)
	}
}

func (p schemaPosition) describeMatcher(m matcher) string {
	var conditions []string
	if alternatives, _ := m[anyKey].([]any); len(alternatives) > 0 {
		words := make([]string, len(alternatives))
		for i, alternative := range alternatives {
			words[i] = p.describe(alternative)
		}
		conditions = append(conditions, strings.Join(words, " or "))
	}
	if m.has(LiteralKey) {
		conditions = append(conditions, jsonval.Encode(m[LiteralKey]))
	}
	if m.has(containsKey) {
		conditions = append(conditions, "something with "+p.describe(m[containsKey]))
	}
	if m.has(regexKey) {
		conditions = append(conditions, "a match of "+jsonval.Encode(m[regexKey]))
	}
	if bounds, _ := m[betweenKey].([]any); len(bounds) == 2 {
		conditions = append(conditions, describeRange(bounds[0], bounds[1]))
	}
	if m.has(unorderedKey) {
		conditions = append(conditions, p.describe(m[unorderedKey])+" in any order")
	}
	switch {
	case len(conditions) == 0 && m.has(anyKey):
		return "nothing"
	case len(conditions) == 0:
		return "any value"
	case m[optionalKey] == true:
		return strings.Join(conditions, " and ") + " or nothing"
	default:
		return strings.Join(conditions, " and ")
	}
}

func describeRange(low, high any) string {
	switch {
	case low == nil:
		return "at most " + jsonval.Encode(high)
	case high == nil:
		return "at least " + jsonval.Encode(low)
	default:
		return jsonval.Encode(low) + " to " + jsonval.Encode(high)
	}
}
