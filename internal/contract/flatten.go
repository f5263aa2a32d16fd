package contract

import (
	"maps"
	"slices"
	"strings"
)

// flattener writes nodes out as one self-contained schema: references inlined,
// allOf merged, and a union with null folded into its type. What recurs, or
// lies too deep, keeps only its type and description.
type flattener struct {
	open   map[*Node]bool
	budget int
}

func flatten(n *Node, depth int) *object {
	return (&flattener{open: map[*Node]bool{}, budget: 2 * maxExpansion}).schema(n, depth)
}

// outline is the node flattened just far enough to be put into words.
func (n *Node) outline() *object {
	if n == nil {
		return nil
	}
	n.outlineOnce.Do(func() { n.outlined = flatten(n, 1) })
	return n.outlined
}

func (f *flattener) schema(n *Node, depth int) *object {
	switch {
	case n.never:
		return objectOf("not", &object{})
	case f.budget < 0:
		return &object{}
	case depth < 0 || f.open[n]:
		f.budget--
		stub := &object{}
		setTypes(stub, n.Types())
		return stub
	}
	f.budget -= n.weight()
	f.open[n] = true
	defer delete(f.open, n)

	flat := &object{}
	for keyword, value := range n.keywords.all() {
		if keyword != "$ref" && keyword != "$dynamicRef" && keyword != "allOf" {
			flat.set(keyword, f.keyword(keyword, value, depth))
		}
	}
	for _, part := range n.parts() {
		merge(flat, f.schema(part, depth))
	}
	foldUnion(flat, "anyOf")
	foldUnion(flat, "oneOf")
	return flat
}

// allowsNothing recognises the flat form of the schema false.
func allowsNothing(flat *object) bool {
	refused := flat.object("not")
	return refused != nil && len(refused.names()) == 0
}

func (f *flattener) keyword(keyword string, value any, depth int) any {
	if !slices.Contains([]string{"anyOf", "oneOf", "not", "if", "then", "else"}, keyword) {
		depth--
	}
	switch value := value.(type) {
	case *Node:
		if allowed, ok := value.source.(bool); ok {
			return allowed
		}
		return f.schema(value, depth)
	case []*Node:
		return mapped(value, func(n *Node) any { return f.schema(n, depth) })
	}
	if !slices.Contains(namedKeywords, keyword) {
		return value
	}
	members := &object{}
	for name, member := range as[*object](value).all() {
		members.set(name, f.schema(as[*Node](member), depth))
	}
	return members
}

func setTypes(schema *object, types []string) {
	if len(types) == 1 {
		schema.set("type", types[0])
	} else if len(types) > 1 {
		schema.set("type", anys(types))
	}
}

// merge adds the keywords of a schema that must hold as well.
func merge(into, from *object) {
	for keyword, value := range from.all() {
		mine, taken := into.lookup(keyword)
		switch {
		case !taken:
			into.set(keyword, value)
		case keyword == "properties":
			mergeProperties(as[*object](mine), as[*object](value))
		case keyword == "items" && as[*object](mine) != nil && as[*object](value) != nil:
			merge(as[*object](mine), as[*object](value))
		case keyword == "required", keyword == "allOf":
			into.set(keyword, distinctValues(slices.Concat(as[[]any](mine), as[[]any](value))))
		case keyword == "type":
			a, b := into.texts("type"), from.texts("type")
			setTypes(into, slices.DeleteFunc(distinct(slices.Concat(a, b)), func(name string) bool { return !covers(a, name) || !covers(b, name) }))
		case keyword == "enum":
			theirs := mapped(as[[]any](value), plain)
			into.set(keyword, slices.DeleteFunc(slices.Clone(as[[]any](mine)), func(v any) bool { return !containsValue(theirs, plain(v)) }))
		case keyword != "multipleOf" && (slices.Contains(numberKeywords, keyword) || slices.Contains(countKeywords, keyword)):
			if isLower := strings.Contains(strings.ToLower(keyword), "min"); isLower == (rational(value).Cmp(rational(mine)) > 0) {
				into.set(keyword, value)
			}
		case slices.Contains(constraintKeywords, keyword) && string(encodeOrdered(mine)) != string(encodeOrdered(value)):
			into.set("allOf", append(into.list("allOf"), from.only(keywordGroup(keyword)...)))
		}
	}
}

func mergeProperties(into, from *object) {
	for name, schema := range from.all() {
		if mine := into.object(name); mine != nil {
			merge(mine, as[*object](schema))
		} else {
			into.set(name, schema)
		}
	}
}

// foldUnion rewrites "this or null" as this, with null among its types.
func foldUnion(flat *object, keyword string) {
	branches := flat.list(keyword)
	others := slices.DeleteFunc(slices.Clone(branches), func(branch any) bool { return as[*object](branch).text("type") == "null" })
	if len(others) != 1 {
		return
	}
	only := as[*object](others[0])
	if len(branches) > 1 {
		values := ownEnum(only)
		switch {
		case only.has("anyOf") || only.has("oneOf"):
			return
		case values != nil:
			only.remove("const")
			only.set("enum", distinctValues(append(slices.Clip(values), nil)))
		case !only.has("type"):
			return
		}
		if only.has("type") {
			setTypes(only, distinct(append(only.texts("type"), "null")))
		}
	}
	flat.remove(keyword)
	merge(flat, only)
}

// liftBranchProperties declares the members of a schema's alternatives and conditions on the
// schema itself, for readers that look no further than "properties".
func liftBranchProperties(flat *object) {
	options, order := map[string][]any{}, []string(nil)
	for _, branch := range slices.Concat(flat.list("anyOf"), flat.list("oneOf"), []any{flat.get("then"), flat.get("else")}) {
		for name, schema := range as[*object](branch).object("properties").all() {
			options[name], order = append(options[name], schema), append(order, name)
		}
	}
	if len(order) == 0 {
		return
	}
	if !flat.has("properties") {
		flat.set("properties", &object{})
	}
	declared := maps.Clone(flat.object("properties").values)
	for _, name := range distinct(order) {
		if declared[name] == nil {
			flat.object("properties").set(name, either(distinctValues(options[name])))
		}
	}
}

// either copies alternatives into one schema.
func either(schemas []any) any {
	var values []any
	fixed := true
	for _, schema := range schemas {
		enum := ownEnum(as[*object](schema))
		values, fixed = append(values, enum...), fixed && enum != nil
	}
	switch {
	case len(schemas) == 1:
		return deepCopy(schemas[0])
	case fixed:
		joined := &object{}
		setTypes(joined, distinct(mapped(values, typeOf)))
		joined.set("enum", distinctValues(values))
		return joined
	default:
		return objectOf("anyOf", deepCopy(schemas))
	}
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case *object:
		copied := &object{}
		for key, member := range value.all() {
			copied.set(key, deepCopy(member))
		}
		return copied
	case []any:
		return mapped(value, deepCopy)
	default:
		return value
	}
}
