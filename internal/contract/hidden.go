package contract

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
)

// Hides says whether a model was never shown the constraint that an issue
// breaks: neither as a keyword, nor in the words of a description.
func (s *Set) Hides(view View, issue chat.Issue) bool {
	tool := s.Lookup(issue.Tool)
	switch {
	case tool != nil && tool.templateHides(view, issue):
		return true
	case tool == nil || view.Revealed:
		return false
	case issue.Kind == chat.KindRule:
		return !slices.ContainsFunc(tool.rules, func(r rule) bool {
			return strings.HasSuffix(issue.Message, oneLine(r.Message)) && tool.describesRule(r)
		})
	case !view.Stripped || issue.Keyword == "" || issue.Pointer == "" && issue.Kind == chat.KindType:
		return false
	}
	search := constraintSearch{keyword: issue.Keyword}
	steps := slices.Collect(jsontext.Pointer(issue.Pointer).Tokens())
	if len(steps) > 0 && (issue.Kind == chat.KindMissing || issue.Kind == chat.KindUnknownField) {
		// These constraints belong to the enclosing object.
		steps, search.member = steps[:len(steps)-1], steps[len(steps)-1]
	}
	return !search.finds(tool.root, visibleRoot, steps, tool.Description)
}

// constraintSearch looks for a visible statement of one keyword at one place.
type constraintSearch struct{ keyword, member string }

func (c constraintSearch) finds(n *Node, s visibility, steps []string, description string) bool {
	if n == nil {
		return false
	}
	if s.keeps("description") {
		description += " " + n.keywords.text("description")
	}
	if len(steps) == 0 && c.declaredBy(n) && (s.keeps(c.keyword) || descriptionStates(description, n.outline(), c.keyword)) {
		return true
	}
	if len(steps) == 0 && c.keyword == "type" && n.keywords.has("anyOf") {
		// One branch of unknown type makes every type look allowed.
		return allTrue(mapped(n.children("anyOf"), func(branch *Node) bool {
			return c.finds(branch, s.into(n, "anyOf"), nil, description)
		}))
	}
	for keyword, inner := range n.inPlaceByKeyword() {
		if c.finds(inner, s.into(n, keyword), steps, description) {
			return true
		}
	}
	if len(steps) == 0 {
		return false
	}
	if index, err := strconv.Atoi(steps[0]); err == nil && index >= 0 && n.ownItem(index) != nil {
		keyword := "items"
		if index < len(n.children("prefixItems")) {
			keyword = n.tupleKeyword()
		}
		return c.finds(n.ownItem(index), s.into(n, keyword), steps[1:], description)
	}
	if property := n.ownProperty(steps[0]); property != nil {
		return c.finds(property, s.into(n, "properties"), steps[1:], "")
	}
	return c.finds(n.patternMember(steps[0]), s.into(n, "patternProperties"), steps[1:], description) ||
		c.finds(n.child("additionalProperties"), s.into(n, "additionalProperties"), steps[1:], description)
}

func (c constraintSearch) declaredBy(n *Node) bool {
	if c.keyword == "required" {
		return slices.Contains(n.check.Required, c.member)
	}
	return n.keywords.has(c.keyword)
}
