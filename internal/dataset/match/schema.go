package match

import (
	"maps"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// schemaPosition is a place in a tool's schema.
type schemaPosition struct {
	node *contract.Node
	// inFreeObject is true below an object whose keys the caller chooses, such as a query.
	inFreeObject bool
}

func (p schemaPosition) member(key string) schemaPosition {
	return schemaPosition{p.node.Member(key), p.node.Property(key) == nil && p.acceptsKey(key)}
}

func (p schemaPosition) item(index int) schemaPosition {
	return schemaPosition{p.node.Item(index), p.inFreeObject}
}

// acceptsKey reports whether the schema declares a key here, or has a free object.
func (p schemaPosition) acceptsKey(key string) bool {
	if p.node.Member(key) != nil {
		return true
	}
	others, _ := p.node.Keyword("additionalProperties")
	return p.node.Allows("object") && len(p.node.Properties()) == 0 && others != false
}

// isToolsOwnKey reports whether a key such as $regex belongs to the tool's own query
// language here. A field that merely has no type does not make it so.
func (p schemaPosition) isToolsOwnKey(key string) bool {
	return p.acceptsKey(key) && (p.inFreeObject || p.node.Types() != nil || p.node.Property(key) != nil)
}

// isFreeText reports whether a value is a string with no enum, format or pattern.
func isFreeText(node *contract.Node, value any) bool {
	has := func(keyword string) bool {
		_, ok := node.Keyword(keyword)
		return ok
	}
	if _, isText := value.(string); !isText || !node.Allows("string") || len(node.Enum()) > 0 || has("format") || has("pattern") {
		return false
	}
	// Keyword does not look into a union of several strings, so try one.
	return !has("anyOf") && !has("oneOf") || node.Accepts("any text")
}

// isRequired reports whether an object needs a member, always or because of its other members.
func isRequired(node *contract.Node, object map[string]any, key string) bool {
	if node.Required(key) {
		return true
	}
	if node.Property(key) == nil {
		return false
	}
	without := maps.Clone(object)
	delete(without, key)
	return !node.Accepts(without) && node.Accepts(object)
}

// isDefault reports whether sending a value says the same as leaving it out.
// Without a default, that holds for null and for an object of defaults.
func isDefault(node *contract.Node, value any) bool {
	if fallback, ok := node.Keyword("default"); ok {
		if jsonval.Equal(fallback, value) {
			return true
		} else if fallback != nil {
			return false
		}
	}
	object, isObject := value.(map[string]any)
	for key, member := range object {
		if node.Property(key) == nil || !isDefault(node.Property(key), member) {
			return false
		}
	}
	return isObject || value == nil
}
