package generate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// plan is what one case will be about.
type plan struct {
	tool      *contract.Tool
	arguments map[string]any
	// omitted is the required field that was left out, if the case expects a question.
	omitted string
}

// omit removes from a plan one required field that only the user could know. It
// reports false if there is none.
func (s *sampler) omit(p plan) (plan, bool) {
	schema := p.tool.Schema()
	dates := 0
	for _, value := range p.arguments {
		if isDate(value) {
			dates++
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(schema.Properties()), func(name string) bool {
		node := schema.Property(name)
		_, hasDefault := node.Keyword("default")
		_, isObject := p.arguments[name].(map[string]any)
		_, isList := p.arguments[name].([]any)
		// The rest of a request may well imply one of a few choices, or a second date.
		isImplied := len(node.Enum())+len(node.Item(0).Enum()) > 0 || node.Allows("boolean") || dates > 1 && isDate(p.arguments[name])
		return !schema.Required(name) || hasDefault || isImplied || node.Allows("null") || slices.Contains(freeTextWords, headWord(name)) ||
			isObject && node.Accepts(map[string]any{}) || isList && node.Accepts([]any{})
	})
	if len(candidates) == 0 {
		return p, false
	}
	p.omitted, p.arguments = pick(s, candidates), maps.Clone(p.arguments)
	delete(p.arguments, p.omitted)
	return p, true
}

var datePrefix = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

func isDate(value any) bool {
	text, _ := value.(string)
	return datePrefix.MatchString(text)
}

// detail is one scalar of a plan's arguments.
type detail struct {
	// label is the field's path in words, and name its last key as written.
	label, name string
	value       any
	node        *contract.Node
	// optional means that the field's object is valid without it.
	optional bool
}

// isExact reports whether a string is a code, which must be copied to the letter.
func (d detail) isExact() bool {
	_, hasFormat := d.node.Keyword("format")
	_, hasPattern := d.node.Keyword("pattern")
	text, _ := d.value.(string)
	return hasFormat || hasPattern || isDate(text) || strings.ContainsAny(text, "@/._+")
}

// keysInSchemaOrder lists an object's keys in the schema's order.
func keysInSchemaOrder(object map[string]any, node *contract.Node) []string {
	names := slices.Sorted(maps.Keys(object))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(node.Properties(), a) - slices.Index(node.Properties(), b) })
	return names
}

// mapScalars copies a value, and passes each scalar through change. Where change
// returns false, the member is left out if it is required, and matches anything if not.
func mapScalars(d detail, change func(detail) (any, bool)) (any, bool) {
	switch value := d.value.(type) {
	case map[string]any:
		object := map[string]any{}
		for _, name := range keysInSchemaOrder(value, d.node) {
			label := strings.TrimSpace(d.label + " " + strings.Join(nameWords(name), " "))
			if member, keep := mapScalars(detail{label, name, value[name], d.node.Member(name), !d.node.Required(name)}, change); keep {
				object[name] = member
			} else if !d.node.Required(name) {
				object[name] = match.Anything()
			}
		}
		return object, true
	case []any:
		items, keepAll := make([]any, len(value)), true
		for i, item := range value {
			var keep bool
			items[i], keep = mapScalars(detail{d.label, d.name, item, d.node.Item(i), d.optional}, change)
			keepAll = keepAll && keep
		}
		return items, keepAll
	default:
		return change(d)
	}
}

func (p plan) root() detail { return detail{value: p.arguments, node: p.tool.Schema()} }

func (p plan) details() []detail {
	var details []detail
	mapScalars(p.root(), func(d detail) (any, bool) {
		details = append(details, d)
		return nil, false
	})
	return details
}

// toCase pairs a request with the plan's expectation. Free text is matched
// loosely, and values that unchecked picks are not judged.
func (p plan) toCase(id, request string, unchecked func(detail) bool, tags ...string) *dataset.Case {
	c := &dataset.Case{ID: id, Tags: append(tags, p.tool.Name), Messages: []chat.Message{{Role: chat.User, Content: request}}}
	if p.omitted != "" {
		c.Tags, c.Note = append(c.Tags, "ask"), "The request leaves out "+p.omitted+"."
		c.Expect = &dataset.Expect{Ask: dataset.Ask{Expected: true}}
		return c
	}
	arguments, _ := mapScalars(p.root(), func(d detail) (any, bool) {
		if _, isText := d.value.(string); isText && !d.isExact() && len(d.node.Enum()) == 0 {
			return map[string]any{"$any": []any{d.value}, "$loose": true}, true
		}
		return d.value, !unchecked(d)
	})
	c.Expect = &dataset.Expect{Calls: []dataset.ExpectedCall{{Name: p.tool.Name, Arguments: []byte(jsonval.Encode(arguments))}}}
	return c
}
