package contract

import (
	"cmp"
	"slices"
)

// WithDefaults copies arguments, and fills in the default of each absent field
// in every object that is there.
func (t *Tool) WithDefaults(args map[string]any) map[string]any {
	return as[map[string]any](complete([]*Node{t.root}, args, false))
}

// Input is what the tool is given: WithDefaults, without undeclared keys. An
// object that declares no members, or that allows others in so many words,
// keeps them all.
func (t *Tool) Input(args map[string]any) map[string]any {
	return as[map[string]any](complete([]*Node{t.root}, args, true))
}

func complete(schemas []*Node, value any, strip bool) any {
	switch value := value.(type) {
	case map[string]any:
		return completeObject(applicable(schemas, value), value, strip)
	case []any:
		schemas = applicable(schemas, value)
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = complete(mapped(schemas, func(n *Node) *Node { return n.ownItem(i) }), item, strip)
		}
		return items
	default:
		return value
	}
}

func completeObject(schemas []*Node, members map[string]any, strip bool) map[string]any {
	declares := slices.ContainsFunc(schemas, func(n *Node) bool { return n.keywords.has("properties") })
	completed := make(map[string]any, len(members))
	for key, member := range members {
		if !strip && !isContainer(member) {
			completed[key] = member
			continue
		}
		inner := mapped(schemas, func(n *Node) *Node {
			return cmp.Or(n.ownProperty(key), n.patternMember(key), n.child("additionalProperties"), n.child("unevaluatedProperties"))
		})
		if !strip || !declares || slices.ContainsFunc(inner, func(n *Node) bool { return n != nil && !n.never }) ||
			slices.ContainsFunc(schemas, func(n *Node) bool { return slices.Contains(n.check.Required, key) }) {
			completed[key] = complete(inner, member, strip)
		}
	}
	for _, schema := range schemas {
		for name, property := range schema.keywords.object("properties").all() {
			if _, present := completed[name]; !present {
				if value, ok := as[*Node](property).defaultValue(); ok {
					completed[name] = value
				}
			}
		}
	}
	return completed
}

func isContainer(value any) bool { return as[map[string]any](value) != nil || as[[]any](value) != nil }

func (n *Node) defaultValue() (any, bool) {
	value, ok := n.Keyword("default")
	// Generators write "default": null for a field that is merely optional.
	if !ok || value == nil && !n.Allows("null") {
		return nil, false
	}
	if n.validator.recursive {
		// Defaults within defaults might never end.
		return value, true
	}
	return complete([]*Node{n}, value, false), true
}

// applicable lists the schemas whose own keywords apply to a value: through
// references, the branches that it takes and the conditions that it meets.
func applicable(schemas []*Node, value any) []*Node {
	if len(schemas) == 1 && schemas[0] != nil && len(schemas[0].sameValue) == 0 {
		return schemas
	}
	var found []*Node
	for _, n := range schemas {
		if n == nil {
			continue
		}
		inner := slices.Concat(n.parts(), matchingBranches(n.children("anyOf"), value), matchingBranches(n.children("oneOf"), value))
		if condition := n.child("if"); condition != nil && condition.Accepts(value) {
			inner = append(inner, condition, n.child("then"))
		} else if condition != nil {
			inner = append(inner, n.child("else"))
		}
		for trigger, dependent := range n.keywords.object("dependentSchemas").all() {
			if _, sent := as[map[string]any](value)[trigger]; sent {
				inner = append(inner, as[*Node](dependent))
			}
		}
		found = append(append(found, n), applicable(inner, value)...)
	}
	return distinct(found)
}

func matchingBranches(branches []*Node, value any) []*Node {
	branches = slices.DeleteFunc(slices.Clone(branches), func(n *Node) bool { return !n.Allows(typeOf(value)) })
	if len(branches) > 1 {
		branches = slices.DeleteFunc(branches, func(n *Node) bool { return !n.Accepts(value) })
	}
	return branches
}
