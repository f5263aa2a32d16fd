package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/url"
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

// parser turns a schema of any draft into nodes in the terms of 2020-12.
type parser struct {
	engine *engine
	nodes  []*Node
	parsed map[*object]*Node
	// targets holds what $id and $anchor name, and bases the URI in force at each object.
	targets map[string]*object
	bases   map[*object]*url.URL
	// bareRefs is set for drafts in which $ref hides the keywords beside it.
	bareRefs bool
}

// parseSchema compiles a document. With partial, a reference that leads
// nowhere accepts anything: a server has dropped its target.
func parseSchema(document *object, partial bool) (*Node, error) {
	p := &parser{
		engine: &engine{}, parsed: map[*object]*Node{}, targets: map[string]*object{}, bases: map[*object]*url.URL{},
		bareRefs: oldDraft.MatchString(document.text("$schema")),
	}
	base := &url.URL{Scheme: "tool", Host: "self", Path: "/"}
	p.targets[base.String()] = document
	p.index(document, base)
	root, err := p.parse(document, "parameters")
	if err != nil {
		return nil, err
	}
	// Following a reference can add nodes.
	for i := 0; i < len(p.nodes); i++ {
		if err := p.link(p.nodes[i]); err != nil && !partial {
			return nil, err
		}
	}
	if err := checkExpansion(root, p.nodes); err != nil {
		return nil, err
	}
	for _, node := range p.nodes {
		if err := p.engine.bind(node); err != nil {
			return nil, fmt.Errorf("%s: %w", node.location, err)
		}
	}
	return root, nil
}

func (p *parser) add(keywords *object, location string) *Node {
	node := &Node{keywords: keywords, location: location, engine: p.engine}
	p.nodes = append(p.nodes, node)
	return node
}

func (p *parser) parse(value any, location string) (*Node, error) {
	if allowed, ok := value.(bool); ok {
		node := p.add(nil, location)
		node.source, node.never = allowed, !allowed
		return node, nil
	}
	source, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf(`%s: a schema is an object such as {"type": "string"}, not %s`, location, show(value))
	}
	if node := p.parsed[source]; node != nil {
		return node, nil
	}
	node := p.add(&object{}, location)
	node.source = source
	for keyword, value := range modernise(source, p.bareRefs).all() {
		parsed, err := p.parseKeyword(keyword, value, location+"."+keyword)
		if err != nil {
			return nil, err
		}
		node.keywords.set(keyword, parsed)
	}
	if source.get("nullable") == true {
		null := p.add(objectOf("type", "null"), location)
		node = p.add(objectOf("anyOf", []*Node{node, null}), location)
		node.source = source
	}
	p.parsed[source] = node
	return node, nil
}

// parseKeyword replaces subschemas with nodes, and checks other values.
func (p *parser) parseKeyword(keyword string, value any, location string) (any, error) {
	switch {
	case slices.Contains(schemaKeywords, keyword):
		return p.parse(value, location)
	case slices.Contains(listKeywords, keyword):
		return p.parseList(value, location)
	case slices.Contains(namedKeywords, keyword):
		return p.parseNamed(value, location)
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

func (p *parser) parseList(value any, location string) (nodes []*Node, err error) {
	items := as[[]any](value)
	if len(items) == 0 {
		return nil, fmt.Errorf("%s: must be a list of one or more schemas, not %s", location, show(value))
	}
	nodes = make([]*Node, len(items))
	for i, item := range items {
		if nodes[i], err = p.parse(item, location+"["+strconv.Itoa(i)+"]"); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (p *parser) parseNamed(value any, location string) (*object, error) {
	members, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf("%s: must be an object of schemas, not %s", location, show(value))
	}
	nodes := &object{}
	for name, member := range members.all() {
		node, err := p.parse(member, location+"."+clip(name, maxShown))
		if err != nil {
			return nil, err
		}
		nodes.set(name, node)
	}
	return nodes, nil
}

// checkKeyword refuses the slips that would quietly switch a constraint off.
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
	case keyword == "pattern", keyword == "format", keyword == "$ref":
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
