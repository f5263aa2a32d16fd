package contract

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// visibility says how much of a subschema reaches the model.
type visibility int

const (
	visibleNone visibility = iota
	// Ollama decodes the root and each property into fixed structs.
	visibleRoot
	visibleProperty
	// It passes "items" and "$defs" through.
	visibleVerbatim
	visibleAll
)

var keptKeywords = map[visibility][]string{
	visibleRoot:     {"type", "properties", "required", "$defs"},
	visibleProperty: {"type", "description", "enum", "anyOf", "properties", "required", "items"},
}

func (v View) visibility() visibility {
	if v.Stripped && !v.Revealed {
		return visibleRoot
	}
	return visibleAll
}

func (s visibility) keeps(keyword string) bool {
	return s >= visibleVerbatim || slices.Contains(keptKeywords[s], keyword)
}

// into is the visibility of the subschemas under one keyword of a node.
func (s visibility) into(n *Node, keyword string) visibility {
	switch {
	case !s.keeps(keyword):
		return visibleNone
	case s == visibleVerbatim && keyword == "$ref" && !strings.HasPrefix(n.keywords.text("$ref"), "#/$defs/"):
		return visibleNone
	case s >= visibleVerbatim:
		return s
	case keyword == "items" || keyword == "$defs":
		return visibleVerbatim
	default:
		return visibleProperty
	}
}

// strip drops from a schema what Ollama drops.
func strip(value any, s visibility) any {
	schema, ok := value.(*object)
	if !ok {
		return value
	}
	kept := schema.filter(s.keeps)
	if properties := kept.object("properties"); properties != nil {
		stripped := &object{}
		for name, property := range properties.all() {
			stripped.set(name, strip(property, visibleProperty))
		}
		kept.set("properties", stripped)
	}
	if branches := kept.list("anyOf"); branches != nil {
		kept.set("anyOf", mapped(branches, func(branch any) any { return strip(branch, visibleProperty) }))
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
		document = strip(document, visibleRoot)
	}
	shown := as[*object](deepCopy(document))
	view.dropByTemplate(shown, true)
	root, _ := compileSchema(shown, true)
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
