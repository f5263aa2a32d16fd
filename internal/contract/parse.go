package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/text/textfile"
)

// The keywords, by the shape of their values.
var (
	schemaKeywords = []string{
		"items", "contains", "unevaluatedItems", "additionalProperties", "propertyNames",
		"unevaluatedProperties", "not", "if", "then", "else",
	}
	listKeywords   = []string{"allOf", "anyOf", "oneOf", "prefixItems"}
	namedKeywords  = []string{"properties", "patternProperties", "dependentSchemas"}
	numberKeywords = []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"}
	countKeywords  = []string{
		"minLength", "maxLength", "minItems", "maxItems",
		"minProperties", "maxProperties", "minContains", "maxContains",
	}
	annotations = []string{"description", "default", "title", "examples", "errorMessage"}

	jsonTypes   = []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	typeAliases = map[string]string{
		"str": "string", "text": "string", "int": "integer", "long": "integer", "float": "number", "double": "number",
		"bool": "boolean", "list": "array", "tuple": "array", "dict": "object", "map": "object", "none": "null",
	}
	oldDraft = regexp.MustCompile(`json-schema\.org/draft-0[3-7]/`)
)

// parser reads a schema into nodes. They hold what the library's schemas do
// not: the order of properties and keywords, which a model reads, and the places
// for errors.
type parser struct {
	validator *validator
	nodes     []*Node
	parsed    map[*object]*Node
	// pointers locates each node in the document that the library compiles.
	pointers map[*Node]string
	// bareRefs is set for drafts in which $ref hides the keywords beside it.
	bareRefs bool
	// steps counts the work done, which is limited.
	steps int
}

func (p *parser) add(source any, keywords *object, location string) *Node {
	node := &Node{source: source, keywords: keywords, location: location, validator: p.validator}
	p.nodes = append(p.nodes, node)
	return node
}

// parse reads one schema. Its resource is the nearest one around it with an $id, or the root.
func (p *parser) parse(value any, location string, resource *Node) (*Node, error) {
	if p.steps++; p.steps > 2*maxExpansion {
		return nil, errTooLarge
	}
	if allowed, ok := value.(bool); ok {
		return p.add(allowed, nil, location), nil
	}
	source, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf(`%s: a schema is an object such as {"type": "string"}, not %s`, location, show(value))
	}
	keywords, identity := modernise(source, p.bareRefs)
	node := p.add(source, keywords, location)
	outer := node
	if source.get("nullable") == true {
		outer = p.add(source, objectOf("anyOf", []*Node{node, p.add(nil, objectOf("type", "null"), location)}), location)
	}
	if resource == nil || identity.has("$id") {
		resource = outer
	}
	p.parsed[source], outer.identity, node.resource = outer, identity, resource
	for keyword, value := range keywords.all() {
		parsed, err := p.parseKeyword(keyword, value, location+"."+keyword, resource)
		if err != nil {
			return nil, err
		}
		keywords.set(keyword, parsed)
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		for name, definition := range source.object(keyword).all() {
			// An error comes up again if a reference leads here.
			_, _ = p.define(outer, name, definition, location+"."+keyword+"."+clip(name, maxShown), resource)
		}
	}
	return outer, nil
}

// define parses a schema into a node's $defs. After an error, it leaves no nodes behind.
func (p *parser) define(owner *Node, name string, value any, location string, resource *Node) (*Node, error) {
	before := len(p.nodes)
	node, err := p.parse(value, location, resource)
	if err != nil {
		for _, dropped := range p.nodes[before:] {
			delete(p.parsed, as[*object](dropped.source))
		}
		p.nodes = p.nodes[:before]
		return nil, err
	}
	if !owner.identity.has("$defs") {
		owner.identity.set("$defs", &object{})
	}
	if owner.identity.object("$defs").has(name) {
		name += "#" + strconv.Itoa(before)
	}
	owner.identity.object("$defs").set(name, node)
	return node, nil
}

// parseKeyword replaces subschemas with nodes, and checks other values.
func (p *parser) parseKeyword(keyword string, value any, location string, resource *Node) (any, error) {
	switch {
	case slices.Contains(schemaKeywords, keyword):
		return p.parse(value, location, resource)
	case slices.Contains(listKeywords, keyword):
		return p.parseList(value, location, resource)
	case slices.Contains(namedKeywords, keyword):
		return p.parseNamed(value, location, resource)
	}
	if err := checkKeyword(keyword, value); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	if slices.Contains(countKeywords, keyword) {
		// Some exporters write 3.0, which is no way to count characters.
		return json.Number(rational(value).Num().String()), nil
	}
	return value, nil
}

func (p *parser) parseList(value any, location string, resource *Node) (nodes []*Node, err error) {
	items := as[[]any](value)
	if len(items) == 0 {
		return nil, fmt.Errorf("%s: must be a list of one or more schemas, not %s", location, show(value))
	}
	nodes = make([]*Node, len(items))
	for i, item := range items {
		if nodes[i], err = p.parse(item, location+"["+strconv.Itoa(i)+"]", resource); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (p *parser) parseNamed(value any, location string, resource *Node) (*object, error) {
	members, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf("%s: must be an object of schemas, not %s", location, show(value))
	}
	nodes := &object{}
	for name, member := range members.all() {
		node, err := p.parse(member, location+"."+clip(name, maxShown), resource)
		if err != nil {
			return nil, err
		}
		nodes.set(name, node)
	}
	return nodes, nil
}

// checkKeyword refuses the slips that would quietly switch a constraint off. The
// library compiles many of them, and its errors for the rest name Go types.
func checkKeyword(keyword string, value any) error {
	_, isText := value.(string)
	_, isFlag := value.(bool)
	_, isList := value.([]any)
	number := rational(value)
	var ok bool
	var want string
	switch {
	case keyword == "type":
		return checkTypes(value)
	case keyword == "multipleOf":
		ok, want = number != nil && number.Sign() > 0, "a number above 0"
	case slices.Contains(numberKeywords, keyword):
		ok, want = number != nil, "a number"
	case slices.Contains(countKeywords, keyword):
		ok, want = number != nil && number.IsInt() && number.Sign() >= 0, "a whole number"
	case keyword == "pattern", keyword == "format", keyword == "$ref", keyword == "$dynamicRef":
		ok, want = isText, "a string"
	case keyword == "uniqueItems":
		ok, want = isFlag, "true or false"
	case keyword == "enum":
		ok, want = isList, "a list"
	case keyword == "required":
		ok, want = isNameList(value), "a list of field names"
	case keyword == "dependentRequired":
		lists := as[*object](value)
		ok = lists != nil && !slices.ContainsFunc(lists.names(), func(name string) bool { return !isNameList(lists.get(name)) })
		want = "an object of lists of field names"
	case keyword == "errorMessage":
		ok, want = isText || as[*object](value) != nil, "a string, or an object of messages by keyword"
	default:
		return nil
	}
	if !ok {
		return fmt.Errorf("must be %s, not %s", want, show(value))
	}
	return nil
}

func rational(value any) *big.Rat {
	number, ok := value.(json.Number)
	if !ok {
		return nil
	}
	exact, _ := new(big.Rat).SetString(string(number))
	return exact
}

func isNameList(value any) bool {
	items, ok := value.([]any)
	return ok && !slices.ContainsFunc(items, func(item any) bool { return typeOf(item) != "string" })
}

func checkTypes(value any) error {
	names, ok := value.([]any)
	if !ok {
		names = []any{value}
	}
	for _, name := range names {
		text := as[string](name)
		if name == nil {
			return errors.New(`write "null" in quotes`)
		}
		if !slices.Contains(jsonTypes, text) {
			return fmt.Errorf("unknown type %s%s", show(name), textfile.Suggest(cmp.Or(typeAliases[strings.ToLower(text)], text), jsonTypes))
		}
	}
	return nil
}
