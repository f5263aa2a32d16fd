package contract

import (
	"slices"
	"strings"
)

// FieldView is one field of a tool, and what a model is told about it.
type FieldView struct {
	// Field is the dotted path, or "" for the arguments as a whole.
	Field  string
	Schema *Node
	// Described says whether the author gave it a description.
	Described bool
	// Hidden lists what the view keeps from the model.
	Hidden []Constraint
	// UnknownKeywords are ignored by validation.
	UnknownKeywords []string
	// Undeclared lists the required members that have no schema.
	Undeclared []string
}

// Constraint is a keyword of a schema, or "rule", with its meaning in words.
type Constraint struct {
	Keyword, Words string
	// Whole marks a keyword such as $ref, which takes a whole subschema with it.
	Whole bool
	// ByTemplate marks what the model's template drops, which reveal does not bring back.
	ByTemplate bool
}

// Keywords lists the keywords that validation reads.
func Keywords() []string {
	return distinct(slices.Concat([]string{"type", "enum", "required", "$ref", "$dynamicRef"},
		constraintKeywords, schemaKeywords, namedKeywords, countKeywords, annotations))
}

// Fields lists a tool's fields in the schema's order, each parent first. A
// recursive schema is followed once.
func (t *Tool) Fields(view View) []FieldView {
	s := &fieldWalk{index: map[string]int{}, open: map[*Node]bool{}, known: Keywords(), budget: maxExpansion}
	s.visit(t.root, view.visibility(), "", t.Description)
	for _, r := range t.rules {
		if !view.Revealed && !t.describesRule(r) {
			field := s.field(r.Field)
			field.Hidden = append(field.Hidden, Constraint{Keyword: "rule", Words: r.Message})
		}
	}
	for i := range s.fields {
		field := &s.fields[i]
		field.Schema, field.Hidden = t.root.Field(field.Field), distinct(append(field.Hidden, t.templateLosses(view)[field.Field]...))
		field.UnknownKeywords = distinct(field.UnknownKeywords)
		field.Undeclared = slices.DeleteFunc(distinct(field.Undeclared), func(name string) bool { return field.Schema.Member(name) != nil })
	}
	return s.fields
}

type fieldWalk struct {
	fields []FieldView
	index  map[string]int
	open   map[*Node]bool
	known  []string
	budget int
}

// field is valid until the next call.
func (s *fieldWalk) field(name string) *FieldView {
	if _, listed := s.index[name]; !listed {
		s.index[name] = len(s.fields)
		s.fields = append(s.fields, FieldView{Field: name})
	}
	return &s.fields[s.index[name]]
}

func (s *fieldWalk) visit(n *Node, seen visibility, name, description string) {
	if s.budget--; n == nil || s.open[n] || s.budget < 0 {
		return
	}
	s.open[n] = true
	defer delete(s.open, n)
	if seen.keeps("description") {
		description += " " + n.keywords.text("description")
	}
	field := s.field(name)
	field.Described = field.Described || strings.TrimSpace(n.keywords.text("description")) != ""
	field.Undeclared = append(field.Undeclared, n.check.Required...)
	for _, keyword := range n.keywords.names() {
		if !slices.Contains(s.known, keyword) {
			field.UnknownKeywords = append(field.UnknownKeywords, keyword)
		}
	}
	// Below a keyword that was dropped whole, the one finding says it all.
	if seen != visibleNone {
		field.Hidden = append(field.Hidden, n.hiddenConstraints(seen, description)...)
	}
	for keyword, inner := range n.inPlaceByKeyword() {
		s.visit(inner, seen.into(n, keyword), name, description)
	}
	for member, property := range n.keywords.object("properties").all() {
		s.visit(as[*Node](property), seen.into(n, "properties"), join(".", name, member), "")
	}
	for _, item := range n.children("prefixItems") {
		s.visit(item, seen.into(n, n.tupleKeyword()), name+"[]", description)
	}
	if items := n.child("items"); items != nil && !items.never {
		s.visit(items, seen.into(n, "items"), name+"[]", description)
	}
}

func (n *Node) hiddenConstraints(seen visibility, description string) []Constraint {
	var hidden []Constraint
	for _, keyword := range n.keywords.names() {
		kept := seen.keeps(keyword) || keyword == "prefixItems" && seen.keeps(n.tupleKeyword())
		switch {
		case (keyword == "$ref" || keyword == "$dynamicRef") && seen.into(n, keyword) == visibleNone,
			!kept && slices.Contains([]string{"allOf", "anyOf", "oneOf"}, keyword):
			hidden = append(hidden, Constraint{Keyword: keyword, Words: describe(n.outline()), Whole: true})
		case kept || keyword != "default" && !slices.Contains(constraintKeywords, keyword):
		case note(n.outline().only(keyword), keyword) == "" || note(n.outline(), keyword) == "":
		case !descriptionStates(description, n.outline(), keyword):
			hidden = append(hidden, Constraint{Keyword: keyword, Words: note(n.outline(), keyword)})
		}
	}
	return hidden
}
