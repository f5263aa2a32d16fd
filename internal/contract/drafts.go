package contract

import (
	"slices"
	"strings"
)

// identifiers name a schema for references.
var identifiers = []string{"$id", "$anchor", "$dynamicAnchor"}

// modernise copies one schema's keywords and its identifiers, in the terms of
// draft 2020-12. The library reads an older form only under the $schema of its
// draft, but tool schemas seldom have a $schema, and mix drafts with OpenAPI.
func modernise(source *object, bareRefs bool) (schema, identity *object) {
	if bareRefs && source.has("$ref") {
		source = source.only(append([]string{"$ref"}, annotations...)...)
	}
	identity = source.filter(func(keyword string) bool { return slices.Contains(identifiers, keyword) && source.text(keyword) != "" })
	if anchor, ok := strings.CutPrefix(identity.text("$id"), "#"); ok {
		identity.remove("$id")
		identity.set("$anchor", anchor)
	}
	schema = source.filter(func(keyword string) bool {
		// Typed clients write null for a keyword that is not set.
		set := source.get(keyword) != nil || keyword == "const" || keyword == "default"
		return set && !slices.Contains(identifiers, keyword) &&
			!slices.Contains([]string{"$schema", "$comment", "$defs", "definitions", "nullable"}, keyword)
	})
	if !schema.has("$ref") {
		rename(schema, "$recursiveRef", "$ref")
	}
	if tuple, ok := schema.get("items").([]any); ok {
		rename(schema, "items", "prefixItems")
		rename(schema, "additionalItems", "items")
		if len(tuple) == 0 {
			schema.remove("prefixItems")
		}
	}
	moderniseType(schema)
	moderniseBound(schema, "minimum", "exclusiveMinimum")
	moderniseBound(schema, "maximum", "exclusiveMaximum")
	moderniseRequired(schema)
	moderniseDependencies(schema)
	return schema, identity
}

func rename(schema *object, from, to string) {
	if value, ok := schema.lookup(from); ok {
		schema.remove(from)
		schema.set(to, value)
	}
}

// moderniseType reads what Ollama's clients write: "" for any type, and "integer, string".
func moderniseType(schema *object) {
	switch types := schema.get("type"); {
	case types == "", typeOf(types) == "array" && len(as[[]any](types)) == 0:
		schema.remove("type")
	case strings.Contains(as[string](types), ","):
		schema.set("type", anys(mapped(strings.Split(as[string](types), ","), strings.TrimSpace)))
	}
}

// moderniseBound reads the flag of draft 4 and OpenAPI 3.0.
func moderniseBound(schema *object, bound, exclusive string) {
	if flag, ok := schema.get(exclusive).(bool); ok {
		schema.remove(exclusive)
		if flag {
			rename(schema, bound, exclusive)
		}
	}
}

// moderniseRequired reads draft 3's "required": true on a property.
func moderniseRequired(schema *object) {
	if _, ok := schema.get("required").(bool); ok {
		schema.remove("required")
	}
	var flagged []any
	for name, property := range schema.object("properties").all() {
		if as[*object](property).get("required") == true {
			flagged = append(flagged, name)
		}
	}
	if flagged != nil {
		schema.set("required", distinctValues(slices.Concat(schema.list("required"), flagged)))
	}
}

func moderniseDependencies(schema *object) {
	dependencies := schema.object("dependencies")
	if dependencies == nil {
		return
	}
	schema.remove("dependencies")
	for _, keyword := range []string{"dependentRequired", "dependentSchemas"} {
		part := dependencies.filter(func(name string) bool {
			return (dependencies.list(name) != nil) == (keyword == "dependentRequired")
		})
		if len(part.names()) > 0 && !schema.has(keyword) {
			schema.set(keyword, part)
		}
	}
}
