package contract

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// standardSchema rewrites a provider's spelling of a schema as plain JSON Schema,
// which is also what a model server is sent. It refuses a schema in which
// nothing can be read, since that would accept every call.
func standardSchema(value any) (any, error) {
	if list, ok := value.([]any); ok && len(list) == 0 {
		return nil, nil
	}
	schema, ok := value.(*object)
	if !ok {
		return value, nil
	}
	keywords := Keywords()
	known := func(keyword string) bool {
		return slices.Contains(keywords, keyword) && !slices.Contains(annotations, keyword) && as[*object](schema.get("type")) == nil
	}
	if !slices.ContainsFunc(schema.names(), known) {
		// Bedrock wraps a schema in "json", sometimes as text, and the AI SDK in "jsonSchema".
		for _, wrapper := range []string{"json", "jsonSchema"} {
			if text := schema.text(wrapper); text != "" {
				inner, err := decodeOrdered([]byte(text))
				if err != nil {
					return nil, fmt.Errorf("%s: %w", wrapper, err)
				}
				return standardSchema(inner)
			}
			if inner := schema.object(wrapper); inner != nil {
				return standardSchema(inner)
			}
		}
	}
	respell(schema, false)
	describesMembers := slices.ContainsFunc(schema.names(), func(keyword string) bool { return keyword != "type" && keyword != "required" && known(keyword) })
	for key, member := range schema.all() {
		harmless := slices.Contains([]string{"$schema", "$defs", "definitions", "default", "examples", "errorMessage", "required"}, key)
		if !describesMembers && !harmless && (mayHoldSchema(key, member) || slices.Contains(jsonTypes, as[string](member)) && key != "type") {
			return nil, fmt.Errorf(`the schema has %q, but no "properties": write {"type": "object", "properties": {…}}`, key)
		}
	}
	return schema, nil
}

// geminiKeywords are those that Gemini's Python SDK writes in snake case.
var geminiKeywords = map[string]string{
	"any_of": "anyOf", "additional_properties": "additionalProperties", "min_items": "minItems", "max_items": "maxItems",
	"min_length": "minLength", "max_length": "maxLength", "min_properties": "minProperties", "max_properties": "maxProperties",
}

// respell reads Gemini's Schema, which upper-case types give away, and PHP's empty objects.
func respell(schema *object, gemini bool) {
	if list, ok := schema.get("properties").([]any); ok && len(list) == 0 {
		schema.set("properties", &object{})
	}
	if types := schema.texts("type"); slices.ContainsFunc(types, isUpperType) {
		gemini = true
		setTypes(schema, mapped(types, strings.ToLower))
	} else if schema.text("type") == "TYPE_UNSPECIFIED" {
		schema.remove("type")
	}
	for _, keyword := range schema.names() {
		if standard := geminiKeywords[keyword]; gemini && standard != "" {
			rename(schema, keyword, standard)
			keyword = standard
		}
		// Protocol Buffers write an int64 in quotes, and Gemini's enum holds only text.
		if gemini && slices.Contains(countKeywords, keyword) {
			schema.set(keyword, unquoteNumber(schema.get(keyword)))
		} else if kind := schema.text("type"); gemini && keyword == "enum" && schema.list(keyword) != nil && (kind == "integer" || kind == "number") {
			schema.set(keyword, mapped(schema.list(keyword), unquoteNumber))
		}
	}
	eachSubschema(schema, func(inner *object) { respell(inner, gemini) })
}

func isUpperType(name string) bool {
	return name == strings.ToUpper(name) && slices.Contains(jsonTypes, strings.ToLower(name))
}

func unquoteNumber(value any) any {
	if number, _ := decodeOrdered([]byte(as[string](value))); as[json.Number](number) != "" {
		return number
	}
	return value
}

// eachSubschema visits the schemas directly inside one that is still plain JSON.
func eachSubschema(schema *object, visit func(*object)) {
	for keyword, value := range schema.all() {
		var inner []any
		if slices.Contains(namedKeywords, keyword) || keyword == "$defs" || keyword == "definitions" {
			inner = mapped(as[*object](value).names(), as[*object](value).get)
		} else if slices.Contains(schemaKeywords, keyword) || slices.Contains(listKeywords, keyword) {
			inner = append([]any{value}, as[[]any](value)...)
		}
		for _, subschema := range inner {
			if subschema, ok := subschema.(*object); ok {
				visit(subschema)
			}
		}
	}
}
