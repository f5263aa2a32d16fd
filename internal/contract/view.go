package contract

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// sight says how much of a subschema reaches the model.
type sight int

const (
	sightNone sight = iota
	// Ollama decodes the root and each property into fixed structs.
	sightRoot
	sightProperty
	// It passes "items" and "$defs" through.
	sightVerbatim
	sightAll
)

var keptKeywords = map[sight][]string{
	sightRoot:     {"type", "properties", "required", "$defs"},
	sightProperty: {"type", "description", "enum", "anyOf", "properties", "required", "items"},
}

func (v View) sight() sight {
	if v.Stripped && !v.Revealed {
		return sightRoot
	}
	return sightAll
}

func (s sight) keeps(keyword string) bool {
	return s >= sightVerbatim || slices.Contains(keptKeywords[s], keyword)
}

// into is the sight of the subschemas under one keyword of a node.
func (s sight) into(n *Node, keyword string) sight {
	switch {
	case !s.keeps(keyword):
		return sightNone
	case s == sightVerbatim && keyword == "$ref" && !strings.HasPrefix(n.keywords.text("$ref"), "#/$defs/"):
		return sightNone
	case s >= sightVerbatim:
		return s
	case keyword == "items" || keyword == "$defs":
		return sightVerbatim
	default:
		return sightProperty
	}
}

// strip drops from a schema what Ollama drops.
func strip(value any, s sight) any {
	schema, ok := value.(*object)
	if !ok {
		return value
	}
	kept := schema.filter(s.keeps)
	if properties := kept.object("properties"); properties != nil {
		stripped := &object{}
		for name, property := range properties.all() {
			stripped.set(name, strip(property, sightProperty))
		}
		kept.set("properties", stripped)
	}
	if branches := kept.list("anyOf"); branches != nil {
		kept.set("anyOf", mapped(branches, func(branch any) any { return strip(branch, sightProperty) }))
	}
	return kept
}

// FieldSchema is one field's schema as the model is shown it. View{} is as
// written, and "" the whole. It is nil for a field that the tool does not
// declare, and {} for one that the view hides.
func (t *Tool) FieldSchema(field string, view View) json.RawMessage {
	if t.root.Field(field) == nil {
		return nil
	}
	root := t.root
	if view != (View{}) {
		root = t.shown(view)
	}
	switch node := root.Field(field); {
	case node == nil:
		return json.RawMessage("{}")
	case node.source == nil:
		return encodeOrdered(flatten(node, maxSchemaDepth))
	default:
		return encodeOrdered(node.source)
	}
}

// shown parses the schema that reaches the model, or gives nil if that is no schema.
func (t *Tool) shown(view View) *Node {
	document := t.root.source
	if view.Revealed {
		document, _ = decodeOrdered(t.reveal().Parameters)
	}
	if view.Stripped {
		document = strip(document, sightRoot)
	}
	root, _ := parseSchema(as[*object](document), true)
	return root
}

// tupleKeyword is the keyword under which a tuple was written.
func (n *Node) tupleKeyword() string {
	if as[*object](n.source).has("prefixItems") {
		return "prefixItems"
	}
	return "items"
}

// inPlaceByKeyword yields the subschemas that describe the node's own value.
func (n *Node) inPlaceByKeyword() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n.ref != nil && !yield("$ref", n.ref) {
			return
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"} {
			for _, inner := range nodesOf(n.keywords.get(keyword)) {
				if !yield(keyword, inner) {
					return
				}
			}
		}
	}
}
