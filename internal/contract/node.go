package contract

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/kaptinlin/jsonschema"

	"toolmend/internal/jsonval"
)

// Node is the schema of one value. Its exported methods look through $ref,
// allOf, anyOf and oneOf. It is read-only, and nil allows anything.
type Node struct {
	// source is the schema as written: an *object, a bool, or nil for a combined node.
	source   any
	location string
	// keywords are in draft 2020-12's terms, with *Node for each subschema.
	keywords *object
	// identity holds $id, the anchors and $defs.
	identity *object
	// resource is the schema that a JSON Pointer in $ref starts from.
	resource *Node
	ref      *Node
	refError error
	// dynamicTargets are the schemas that $dynamicRef may mean instead of ref.
	dynamicTargets []*Node
	never          bool

	validator *validator
	check     *jsonschema.Schema
	// sameValue caches inPlace.
	sameValue []*Node

	outlineOnce, orderOnce sync.Once
	outlined               *object
	order                  []string
	rank                   map[string]int
}

func (n *Node) child(keyword string) *Node      { return as[*Node](n.keywords.get(keyword)) }
func (n *Node) children(keyword string) []*Node { return as[[]*Node](n.keywords.get(keyword)) }

func (n *Node) ownProperty(name string) *Node {
	return as[*Node](n.keywords.object("properties").get(name))
}

// nodesOf lists the subschemas in one keyword's value.
func nodesOf(value any) []*Node {
	nodes := as[[]*Node](value)
	if node, ok := value.(*Node); ok {
		return []*Node{node}
	}
	for _, member := range as[*object](value).all() {
		if node, ok := member.(*Node); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// parts are the schemas that a value must meet as well.
func (n *Node) parts() []*Node {
	if n.ref == nil {
		return n.children("allOf")
	}
	return append([]*Node{n.ref}, n.children("allOf")...)
}

// inPlace lists every subschema that applies to the node's own value.
func (n *Node) inPlace() []*Node {
	nodes := slices.Clip(n.parts())
	for _, keyword := range []string{"anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"} {
		nodes = append(nodes, nodesOf(n.keywords.get(keyword))...)
	}
	return nodes
}

func (n *Node) subschemas() []*Node {
	var nodes []*Node
	if n.ref != nil {
		nodes = append(nodes, n.ref)
	}
	for _, value := range n.keywords.all() {
		nodes = append(nodes, nodesOf(value)...)
	}
	return nodes
}

func (n *Node) ownMember(key string) *Node {
	return cmp.Or(n.ownProperty(key), n.child("additionalProperties"))
}

func (n *Node) ownItem(index int) *Node {
	if prefix := n.children("prefixItems"); index < len(prefix) {
		return prefix[index]
	}
	return n.child("items")
}

// gather answers a question about a node from its own keywords, its parts and
// its unions. Answers that must all hold go through both, and the answers of a
// union's branches through either. Only branches that allow the given type
// count, or all of them for "".
func gather[T any](n *Node, jsonType string, own func(*Node) T, both, either func([]T) T) T {
	if n == nil {
		var unknown T
		return unknown
	}
	if len(n.sameValue) == 0 {
		return own(n)
	}
	answers := []T{own(n)}
	for _, part := range n.parts() {
		answers = append(answers, gather(part, jsonType, own, both, either))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var options []T
		for _, branch := range n.children(keyword) {
			if jsonType == "" || branch.Allows(jsonType) {
				options = append(options, gather(branch, jsonType, own, both, either))
			}
		}
		if len(options) > 0 {
			answers = append(answers, either(options))
		}
	}
	return both(answers)
}

func someTrue(answers []bool) bool { return slices.Contains(answers, true) }
func allTrue(answers []bool) bool  { return !slices.Contains(answers, false) }

func joinNames(lists [][]string) []string { return distinct(slices.Concat(lists...)) }

// combine joins schemas under allOf or anyOf.
func combine(keyword string) func([]*Node) *Node {
	return func(nodes []*Node) *Node {
		nodes = slices.DeleteFunc(distinct(nodes), func(node *Node) bool { return node == nil })
		switch len(nodes) {
		case 0:
			return nil
		case 1:
			return nodes[0]
		}
		joined := &Node{keywords: objectOf(keyword, nodes), sameValue: nodes, validator: nodes[0].validator}
		checks := mapped(nodes, func(n *Node) *jsonschema.Schema { return n.check })
		if joined.check = (&jsonschema.Schema{AllOf: checks}); keyword == "anyOf" {
			joined.check = &jsonschema.Schema{AnyOf: checks}
		}
		return joined
	}
}

// Allows says whether some value of a JSON type could pass. Every number
// schema allows "integer"; "number" asks about fractions.
func (n *Node) Allows(jsonType string) bool {
	return n == nil || gather(n, "", func(n *Node) bool { return n.ownAllows(jsonType) }, allTrue, someTrue)
}

func (n *Node) ownAllows(jsonType string) bool {
	if types := n.keywords.texts("type"); types != nil {
		return covers(types, jsonType)
	}
	if values := ownEnum(n.keywords); values != nil {
		return slices.ContainsFunc(values, func(value any) bool { return typeOf(value) == jsonType })
	}
	return !n.never
}

func covers(types []string, jsonType string) bool {
	return slices.Contains(types, jsonType) || jsonType == "integer" && slices.Contains(types, "number")
}

// Types lists the JSON types that could pass, without "integer" where "number"
// covers it. It is nil when any could.
func (n *Node) Types() []string {
	types := slices.DeleteFunc(slices.Clone(jsonTypes), func(name string) bool { return !n.Allows(name) })
	if len(types) == len(jsonTypes) {
		return nil
	}
	fractions := slices.Contains(types, "number")
	return slices.DeleteFunc(types, func(name string) bool { return fractions && name == "integer" })
}

func typeOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case json.Number:
		if !oversized(value) && rational(value).IsInt() {
			return "integer"
		}
		return "number"
	default:
		return "object"
	}
}

func ownEnum(schema *object) []any {
	if value, ok := schema.lookup("const"); ok {
		return []any{value}
	}
	return schema.list("enum")
}

// Enum lists the values that enum and const name, in every branch. Another
// branch may allow more: ask Accepts.
func (n *Node) Enum() []any {
	own := func(n *Node) []any { return mapped(ownEnum(n.keywords), plain) }
	common := func(lists [][]any) []any {
		var values []any
		for _, list := range lists {
			if len(values) == 0 {
				values = list
			} else if len(list) > 0 {
				values = slices.DeleteFunc(values, func(value any) bool { return !containsValue(list, value) })
			}
		}
		return values
	}
	values := gather(n, "", own, common, func(lists [][]any) []any { return distinctValues(slices.Concat(lists...)) })
	if len(values) == 0 {
		return nil
	}
	return values
}

func containsValue(values []any, value any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return jsonval.Equal(value, other) })
}

// Properties lists the declared members of an object, in the schema's order.
func (n *Node) Properties() []string {
	if n == nil {
		return nil
	}
	n.orderOnce.Do(func() {
		own := func(n *Node) []string { return n.keywords.object("properties").names() }
		n.order = slices.Clip(gather(n, "object", own, joinNames, joinNames))
		n.rank = make(map[string]int, len(n.order))
		for i, name := range n.order {
			n.rank[name] = i
		}
	})
	return n.order
}

// position is a member's place in Properties. Undeclared ones come last.
func (n *Node) position(name string) int {
	count := len(n.Properties())
	if count > 0 {
		if i, ok := n.rank[name]; ok {
			return i
		}
	}
	return count
}

// Property is the schema of a declared member, or nil.
func (n *Node) Property(name string) *Node {
	return gather(n, "object", func(n *Node) *Node { return n.ownProperty(name) }, combine("allOf"), combine("anyOf"))
}

// Member is Property, or else the schema that patternProperties or
// additionalProperties gives to that key. It is nil for a key that has none.
func (n *Node) Member(name string) *Node {
	if property := n.Property(name); property != nil {
		return property
	}
	return gather(n, "object", func(n *Node) *Node {
		extra := cmp.Or(n.patternMember(name), n.child("additionalProperties"), n.child("unevaluatedProperties"))
		if extra != nil && extra.never {
			return nil
		}
		return extra
	}, combine("allOf"), combine("anyOf"))
}

// patternMember is the schema that the node's own patternProperties give to a key.
func (n *Node) patternMember(key string) *Node {
	var matched []*Node
	for source, node := range n.keywords.object("patternProperties").all() {
		if ok, _ := n.validator.patterns[source].match(key); ok {
			matched = append(matched, as[*Node](node))
		}
	}
	return combine("allOf")(matched)
}

// Item is the schema of an array's item at an index, or nil.
func (n *Node) Item(index int) *Node {
	return gather(n, "array", func(n *Node) *Node { return n.ownItem(index) }, combine("allOf"), combine("anyOf"))
}

// Required says whether every valid object has a member.
func (n *Node) Required(name string) bool {
	return gather(n, "object", func(n *Node) bool { return slices.Contains(n.check.Required, name) }, someTrue, allTrue)
}

// Keyword is the value of any other keyword, such as "format", "minimum",
// "default" or "description", looking through $ref, allOf and a union with null.
func (n *Node) Keyword(keyword string) (any, bool) {
	value, ok := n.outline().lookup(keyword)
	return plain(value), ok
}

// Field finds the schema at a dotted path such as items[].qty, or returns nil.
func (n *Node) Field(field string) *Node {
	if field == "" || n == nil {
		return n
	}
	if rest, ok := strings.CutPrefix(field, "[]"); ok {
		return n.Item(0).Field(strings.TrimPrefix(rest, "."))
	}
	// A name may itself hold dots, so every split is tried.
	for end := range len(field) + 1 {
		if rest := field[end:]; rest == "" || rest[0] == '.' || rest[0] == '[' {
			if found := n.Property(field[:end]).Field(strings.TrimPrefix(rest, ".")); found != nil {
				return found
			}
		}
	}
	return nil
}
