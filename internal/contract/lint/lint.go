// Package lint finds what will confuse a model about a set of tools, and what
// a backend hides from it or refuses.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// Code classifies a finding.
type Code string

// The codes of findings.
const (
	Refused          Code = "refused"
	HiddenSchema     Code = "hidden_schema"
	HiddenConstraint Code = "hidden_constraint"
	RoundedInteger   Code = "rounded_integer"
	NoDescription    Code = "no_description"
	ConfusableName   Code = "confusable_name"
	SchemaSlip       Code = "schema_slip"
	BadExample       Code = "bad_example"
	BadDefault       Code = "bad_default"
	BadExpectation   Code = "bad_expectation"
)

// Finding is one thing to change.
type Finding struct {
	Tool string `json:"tool"`
	// Field is a dotted path, or "" for the tool itself.
	Field   string `json:"field"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Case is the id of the case whose expected call is at fault.
	Case string `json:"case,omitempty"`
}

// checker gathers the findings of one tool.
type checker struct {
	tool     *contract.Tool
	findings []Finding
}

func (c *checker) add(field string, code Code, message, fix string) {
	c.findings = append(c.findings, Finding{Tool: c.tool.Name, Field: field, Code: code, Message: message, Fix: fix})
}

func (c *checker) declaration() {
	if strings.TrimSpace(c.tool.Description) == "" {
		c.add("", NoDescription, "the tool has no description", "say what it does and when to call it")
	}
	if example := c.tool.Settings.Example; example != nil {
		arguments, _ := jsonval.Decode(string(example))
		for _, issue := range c.tool.ValidateValue(arguments) {
			c.add(issue.Field, BadExample, "the tool's example is invalid: "+issue.Message, "correct toolmend.example, which retries show to the model")
		}
	}
}

func (c *checker) hidden(field contract.FieldView) {
	var keywords, words []string
	for _, constraint := range field.Hidden {
		switch {
		case constraint.Keyword == contract.WholeField:
			c.add(field.Field, HiddenSchema, "this model's template drops the whole field", "rename or flatten it, or choose another model")
		case constraint.ByTemplate:
			c.add(field.Field, HiddenConstraint, "this model's template drops "+constraint.Keyword, "add `"+constraint.Words+"` to the description")
		case constraint.Keyword == "rule":
			c.add(field.Field, HiddenConstraint, "a rule is not part of the schema, so the model learns of it only by breaking it", describeFix(constraint.Words))
		case constraint.Whole:
			fix := "write the schema out in place"
			if constraint.Keyword == "oneOf" && field.Field != "" {
				fix = "write anyOf instead"
			}
			c.add(field.Field, HiddenSchema, fmt.Sprintf("Ollama drops %s with all that is under it: %s", constraint.Keyword, constraint.Words), fix+revealFix)
		default:
			keywords, words = append(keywords, constraint.Keyword), append(words, constraint.Words)
		}
	}
	if keywords != nil {
		c.add(field.Field, HiddenConstraint, "Ollama drops "+strings.Join(unique(keywords), ", "), describeFix(strings.Join(unique(words), "; ")))
	}
}

const revealFix = ", or use a policy with reveal"

func describeFix(words string) string { return "add `" + words + "` to the description" + revealFix }

func unique(items []string) []string {
	var kept []string
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (c *checker) description(field contract.FieldView) {
	if !field.Described && field.Field != "" && !strings.HasSuffix(field.Field, "[]") {
		c.add(field.Field, NoDescription, "the field has no description", "say what it means, with its unit or form")
	}
}

// harmlessKeywords mean nothing to validation, and are no mistake.
var harmlessKeywords = []string{"example", "deprecated", "readOnly", "writeOnly", "additionalItems", "optional"}

func (c *checker) slips(field contract.FieldView) {
	for _, keyword := range field.UnknownKeywords {
		meant, near := textfile.Nearest(keyword, contract.Keywords())
		if bound := map[string]string{"min": "minimum", "max": "maximum", "regex": "pattern"}[keyword]; bound != "" {
			meant, near = bound, true
		}
		if near && !slices.Contains(harmlessKeywords, keyword) && !strings.HasPrefix(keyword, "x-") {
			c.add(field.Field, SchemaSlip, fmt.Sprintf("%q is not a keyword, so it has no effect", keyword), fmt.Sprintf("write %q", meant))
		}
	}
	for _, name := range field.Undeclared {
		c.add(field.Field, SchemaSlip, fmt.Sprintf("%q is required, but is not among the properties", name), "declare it, or correct its name in required")
	}
	if field.Schema != nil && len(field.Schema.Types()) == 0 && !field.Schema.Allows("string") {
		c.add(field.Field, SchemaSlip, "no value is valid here", "list the allowed values, or remove the field")
	}
}

// values checks the values that a schema itself offers.
func (c *checker) values(field contract.FieldView) {
	// A null default only says that the field is optional.
	if value, _ := field.Schema.Keyword("default"); value != nil && !field.Schema.Accepts(value) {
		c.add(field.Field, BadDefault, fmt.Sprintf("the default %.80s fails its own schema", jsonval.Encode(value)), "correct or remove the default")
	}
	listed, _ := field.Schema.Keyword("examples")
	examples, _ := listed.([]any)
	if example, ok := field.Schema.Keyword("example"); ok {
		examples = append(examples, example)
	}
	for _, example := range examples {
		if !field.Schema.Accepts(example) {
			c.add(field.Field, BadExample, fmt.Sprintf("the example %.80s fails its own schema", jsonval.Encode(example)), "correct or remove the example")
		}
	}
}
