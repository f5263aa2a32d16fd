package redact

import (
	"encoding/json"
	"regexp"
	"slices"

	"toolmend/internal/contract"
)

// declared is what the schemas of the called tools say about fields, by name.
// Going by name lets it apply to arguments that do not parse.
type declared struct {
	schemas map[string][]*contract.Node
	// kinds holds the fields that are private by their format, or by their tool's name.
	kinds map[string]fieldKind
	// names holds those of fields and of tools, which are never replaced.
	names map[string]bool
}

func declaredBy(tools *contract.Set, called []string) declared {
	d := declared{schemas: map[string][]*contract.Node{}, kinds: map[string]fieldKind{}, names: map[string]bool{}}
	for _, name := range tools.Names() {
		d.names[name] = true
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(called))) {
		if tool := tools.Resolve(name); tool != nil {
			d.addFields(tool.Schema())
			// The "name" of create_customer is a customer's.
			if tool.Schema().Property("name") != nil && kindOf(tool.Name, public) == person {
				d.kinds["name"] = personName
			}
		}
	}
	return d
}

func (d declared) addFields(root *contract.Node) {
	// A schema may refer to itself, so the walk is bounded.
	const mostSchemas = 500
	for queue, i := []*contract.Node{root}, 0; i < min(len(queue), mostSchemas); i++ {
		for _, name := range queue[i].Properties() {
			schema := queue[i].Property(name)
			if item := schema.Item(0); item != nil {
				schema = item
			}
			if schema == nil || slices.Contains(d.schemas[name], schema) {
				continue
			}
			d.names[name], d.schemas[name], queue = true, append(d.schemas[name], schema), append(queue, schema)
			format, _ := schema.Keyword("format")
			if text, ok := format.(string); ok && kindOf(text, public).private() {
				d.kinds[name] = kindOf(text, public)
			}
		}
	}
}

var plainWord = regexp.MustCompile(`^(?:[a-z_]+|[A-Z_]+)$`)

// isChoice reports whether a value is a plain word of the field's enum, such as the address "home".
func (d declared) isChoice(field, value string) bool {
	return slices.ContainsFunc(d.schemas[field], func(schema *contract.Node) bool {
		return slices.Contains(schema.Enum(), any(value)) && plainWord.MatchString(value)
	})
}

// equallyValid reports whether a field's schemas accept both of two values, or neither.
func (d declared) equallyValid(field, value, standIn string) bool {
	return !slices.ContainsFunc(d.schemas[field], func(schema *contract.Node) bool {
		if schema.Enum() != nil {
			return false // The enum gets the same stand-ins.
		}
		if isDigits(value) && isDigits(standIn) && value[0] != '0' && schema.Accepts(json.Number(value)) != schema.Accepts(json.Number(standIn)) {
			return true
		}
		return schema.Accepts(value) != schema.Accepts(standIn)
	})
}
