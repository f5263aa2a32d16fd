package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kaptinlin/jsonschema"
)

// documentURI is the base of a schema that has no $id.
const documentURI = "tool://self/"

// plainAssertions go to the library as they were written.
var plainAssertions = append([]string{"type", "enum", "const", "uniqueItems", "required", "dependentRequired"}, numberKeywords...)

// compileSchema has the library compile a document, and returns its root. With
// partial, a reference that leads nowhere accepts anything: a server has
// dropped its target.
func compileSchema(document *object, partial bool) (*Node, error) {
	p := &parser{
		validator: newValidator(), parsed: map[*object]*Node{}, pointers: map[*Node]string{},
		bareRefs: oldDraft.MatchString(document.text("$schema")),
	}
	root, err := p.parse(document, "parameters", nil)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(p.nodes); i++ {
		p.followPointer(p.nodes[i])
	}
	compiler := p.validator.compiler
	compiled, err := compiler.CompileBatch(map[string][]byte{documentURI: encodeOrdered(p.libraryForm(root, ""))})
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	compiler.SetSchema("root", compiled[documentURI])
	for node, pointer := range p.pointers {
		if node.check, err = compiler.Schema("root" + pointer); err != nil {
			return nil, fmt.Errorf("%s: %w", node.location, err)
		}
		node.check.Default = node
	}
	if err := p.link(root, partial); err != nil {
		return nil, err
	}
	return root, nil
}

// nodeOf is the node that gave a result. Results do not name their schema, but
// they do repeat its default, so each node is stored there.
func nodeOf(result *jsonschema.EvaluationResult) *Node {
	return as[*Node](result.Annotations["default"])
}

// libraryForm is the schema that the library compiles for a node. It leaves out
// annotations, the content keywords, which the library would assert, and what
// the validator checks itself.
func (p *parser) libraryForm(n *Node, pointer string) any {
	p.pointers[n] = pointer
	if allowed, ok := n.source.(bool); ok {
		return allowed
	}
	form := &object{}
	pointer = cmp.Or(pointer, "#")
	for _, keywords := range []*object{n.identity, n.keywords} {
		for keyword, value := range keywords.all() {
			under := pointer + "/" + keyword
			switch {
			case slices.Contains(schemaKeywords, keyword):
				form.set(keyword, p.libraryForm(as[*Node](value), under))
			case slices.Contains(listKeywords, keyword):
				for i, item := range as[[]*Node](value) {
					form.set(keyword, append(form.list(keyword), p.libraryForm(item, under+"/"+strconv.Itoa(i))))
				}
			case slices.Contains(namedKeywords, keyword), keyword == "$defs":
				members := &object{}
				for name, member := range as[*object](value).all() {
					token := url.PathEscape(string(jsontext.Pointer("").AppendToken(name)[1:]))
					members.set(name, p.libraryForm(as[*Node](member), under+"/"+token))
				}
				form.set(keyword, members)
			case slices.Contains(countKeywords, keyword):
				// The library converts a count to int, which must not overflow.
				count, _ := strconv.ParseInt(keywords.number(keyword), 10, 32)
				form.set(keyword, json.Number(strconv.FormatInt(count, 10)))
			case slices.Contains(plainAssertions, keyword), keywords == n.identity, keyword == "$dynamicRef", keyword == "$ref" && !n.hasPointer():
				form.set(keyword, value)
			}
		}
	}
	return form
}

func (n *Node) hasPointer() bool { return strings.HasPrefix(n.keywords.text("$ref"), "#/") }

// followPointer resolves a $ref that is a JSON Pointer, and leaves anchors and
// URIs to the library. The library starts a pointer from the nearest schema that
// it fits, so it can pick the wrong target, and cannot follow one through a
// keyword that it does not know, such as OpenAPI's "components".
func (p *parser) followPointer(n *Node) {
	if !n.hasPointer() {
		return
	}
	pointer := n.keywords.text("$ref")[1:]
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	target := n.resource.source
	for token := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(as[[]any](target)) {
			target = as[[]any](target)[i]
		} else {
			target = as[*object](target).get(token)
		}
	}
	if n.ref = p.parsed[as[*object](target)]; n.ref == nil && target != nil {
		location := "parameters" + strings.ReplaceAll(clip(pointer, 200), "/", ".")
		n.ref, n.refError = p.define(n.resource, "#"+pointer, target, location, n.resource)
	}
}

// link finishes every node that validation can reach. A fault in a definition
// that nothing uses is no error.
func (p *parser) link(root *Node, partial bool) error {
	used := []*Node{root}
	seen := map[*Node]bool{root: true}
	for i := 0; i < len(used); i++ {
		n := used[i]
		if err := p.linkReference(n); err != nil && !partial {
			return err
		}
		if err := p.validator.adjust(n); err != nil {
			return fmt.Errorf("%s: %w", n.location, err)
		}
		for _, inner := range append(n.subschemas(), n.dynamicTargets...) {
			if !seen[inner] {
				seen[inner], used = true, append(used, inner)
			}
		}
	}
	return checkExpansion(root, used)
}

func (p *parser) linkReference(n *Node) error {
	ref := cmp.Or(n.keywords.text("$ref"), n.check.DynamicRef)
	switch resolved := cmp.Or(n.check.ResolvedRef, n.check.ResolvedDynamicRef); {
	case n.ref != nil:
		n.check.ResolvedRef = n.ref.check
	case n.refError != nil:
		return n.refError
	case resolved != nil && !n.hasPointer():
		n.ref = as[*Node](resolved.Default)
	case strings.HasPrefix(ref, "#"):
		// The library would let an unresolved reference accept everything.
		return fmt.Errorf("%s: $ref %q is not in this schema", n.location, clip(ref, 200))
	case ref != "":
		return fmt.Errorf("%s: $ref %q is not in this schema; other documents are never fetched, so copy it into $defs", n.location, clip(ref, 200))
	}
	if target := n.check.ResolvedDynamicRef; target != nil && target.DynamicAnchor != "" {
		if p.steps += len(p.nodes); p.steps > 2*maxExpansion {
			return errTooLarge
		}
		n.dynamicTargets = slices.DeleteFunc(slices.Clone(p.nodes), func(other *Node) bool {
			return other == n.ref || other.check.DynamicAnchor != target.DynamicAnchor
		})
	}
	return nil
}
