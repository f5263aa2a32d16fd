package repair

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// coercer respells the values that a tool's schema refuses. It never looks
// inside a value for a meaning: "yes" is not true, and "a, b" is not a list.
type coercer struct {
	tool    *contract.Tool
	repairs []string
	// normalize holds the declared normalisers that are due, by field.
	normalize map[string]contract.Normalizer
}

// maxRepairNames bounds the transcript of a call whose keys are the model's own.
const maxRepairNames = 64

func (c *coercer) note(repair, field string) {
	if field != "" {
		repair += ": " + field
	}
	if len(c.repairs) < maxRepairNames {
		c.repairs = appendNew(c.repairs, repair)
	}
}

// arguments mends one call's arguments, unless they are valid or the tool is strict.
func (c *coercer) arguments(value any) any {
	if _, isObject := value.(map[string]any); c.tool.Settings.Strict || isObject && len(c.tool.ValidateValue(value)) == 0 {
		return value
	}
	root := schemaOf(c.tool)
	c.normalize = nil
	value = c.value(c.unwrapArguments(value, root), root, "", 0)
	if len(c.tool.Settings.Normalize) == 0 {
		return value
	}
	c.normalize = map[string]contract.Normalizer{}
	for _, issue := range c.tool.ValidateValue(value) {
		for field, normalizer := range c.tool.Settings.Normalize {
			if field == issue.Field || issue.Kind == chat.KindRule {
				c.normalize[field] = normalizer
			}
		}
	}
	return c.value(value, root, "", 0)
}

// wrapperKeys are the keys that say nothing about the object under them.
var wrapperKeys = append([]string{"properties", "kwargs", "request", "payload", "data"}, argumentKeys...)

// unwrapArguments removes quotes and wrappers from around the whole arguments object.
func (c *coercer) unwrapArguments(value any, root valueSchema) any {
	for {
		if text, ok := value.(string); ok {
			inner, ok := readWhole(text)
			if _, isList := inner.([]any); !ok || isList {
				return value
			}
			value = inner
			c.note("quoted arguments", "")
			continue
		}
		inner, ok := c.wrapped(value, root)
		if !ok {
			return value
		}
		value = inner
		c.note("wrapper", "")
	}
}

// wrapped returns the object inside a wrapper that has nothing else to say.
func (c *coercer) wrapped(value any, root valueSchema) (inner any, ok bool) {
	object, _ := value.(map[string]any)
	for key, member := range object {
		label := key == "type" && (member == "object" || member == "function") ||
			slices.Contains(nameKeys, key) && member == c.tool.Name
		switch {
		case label:
		case root.declares(root.keyFor(key)) || inner != nil:
			return nil, false
		case slices.Contains(wrapperKeys, key) || key == c.tool.Name:
			if text, quoted := member.(string); quoted {
				member, _ = readWhole(text)
			}
			if _, isObject := member.(map[string]any); !isObject {
				return nil, false
			}
			inner = member
		default:
			return nil, false
		}
	}
	return inner, inner != nil
}

func (c *coercer) value(value any, want valueSchema, field string, depth int) any {
	if want.Node == nil || depth >= jsonval.MaxDepth {
		return value
	}
	if inner, ok := wrappedValue(value, want, field); ok {
		value = inner
		c.note("wrapper", field)
	}
	if text, ok := value.(string); ok {
		value = c.text(text, want, field)
	}
	switch value := value.(type) {
	case map[string]any:
		return c.object(value, want, field, depth)
	case []any:
		for i, item := range value {
			value[i] = c.value(item, want.item(i), field+"[]", depth+1)
		}
	}
	return value
}

// wrappedValue returns the value inside {"value": …} and its like, where no object is wanted.
func wrappedValue(value any, want valueSchema, field string) (any, bool) {
	object, ok := value.(map[string]any)
	if !ok || field == "" || want.Allows("object") {
		return nil, false
	}
	members := len(object)
	if kind, ok := object["type"].(string); ok && want.Allows(kind) {
		members--
	}
	if inner, ok := object["value"]; ok && members == 1 {
		_, nested := inner.(map[string]any)
		return inner, !nested
	}
	ownName := field[strings.LastIndex(field, ".")+1:]
	key, items := firstOf[[]any](object, []string{"items", "item", ownName})
	return items, key != "" && members == 1 && want.Allows("array")
}

func (c *coercer) object(object map[string]any, want valueSchema, parent string, depth int) map[string]any {
	keys := slices.Sorted(maps.Keys(object))
	spellings, claims := make([]string, len(keys)), map[string]int{}
	for i, key := range keys {
		spellings[i] = want.keyFor(key)
		claims[spellings[i]]++
	}
	mended := make(map[string]any, len(object))
	for i, sent := range keys {
		key := sent
		if claims[spellings[i]] == 1 {
			key = spellings[i]
		}
		field := strings.TrimPrefix(parent+"."+key, ".")
		if key != sent {
			c.note("key spelling", field)
		}
		member := want.member(key)
		value := c.value(object[sent], member, field, depth+1)
		absent := value == nil || value == "null" && !member.Allows("string")
		if absent && claims[spellings[i]] == 1 && want.declares(key) && !want.Required(key) && !member.Allows("null") {
			c.note("null for optional", field)
			continue
		}
		mended[key] = value
	}
	return mended
}

func (c *coercer) text(text string, want valueSchema, field string) any {
	if normalizer, due := c.normalize[field]; due {
		if clean := normalizer.Apply(text); clean != text {
			text = clean
			c.note("normalised", field)
		}
	}
	if option := want.optionFor(text); option != text {
		c.note("enum spelling", field)
		return option
	}
	if value, kind := want.unquoted(text); kind != "" {
		c.note("quoted "+kind, field)
		return value
	}
	return text
}

// unquoted reads text as a value of a type that the schema wants in place of
// a string, and names that type. The name is empty if there is no such value.
func (s valueSchema) unquoted(text string) (value any, kind string) {
	if s.takesText(text) {
		return nil, ""
	}
	if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
		text = word
	}
	// In "5 # or 6", what looks like a comment is part of the answer.
	r := reader{text: text}
	value, err := r.value(0)
	if err != nil || strings.TrimSpace(r.rest()) != "" || slices.Contains(r.fixes, "comment") {
		return nil, ""
	}
	switch value := value.(type) {
	case nil:
		kind = "null"
	case bool:
		kind = "boolean"
	case []any:
		kind = "array"
	case map[string]any:
		kind = "object"
	case json.Number:
		if s.Allows("integer") && isWhole(value) {
			return value, "number"
		}
		kind = "number"
	}
	if kind == "" || !s.Allows(kind) {
		return nil, ""
	}
	return value, kind
}

// typed gives a type to the text of an element, in a dialect that writes none.
func (s valueSchema) typed(text string) any {
	if s.Types() == nil {
		if value, err := jsonval.Decode(text); err == nil {
			return value
		}
	}
	if value, kind := s.unquoted(text); kind != "" {
		return value
	}
	if text == "null" && (s.Allows("null") || !s.Allows("string")) {
		return nil
	}
	return text
}

// dottedThousands is how 1000 is written in much of Europe.
var dottedThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.000$`)

// isWhole reports whether a number can only be an integer.
func isWhole(number json.Number) bool {
	mantissa, power, _ := strings.Cut(strings.ToLower(string(number)), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power)
	return len(strings.TrimRight(fraction, "0")) <= exponent && !dottedThousands.MatchString(string(number))
}
