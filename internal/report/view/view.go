// Package view is the design system: the stylesheet, and the components that show
// rates, outcomes and JSON. It needs no script, no inline style and no
// database, so that the dashboard and the HTML report look the same.
//
// A page includes Stylesheet, and renders Glossary once for its Terms.
package view

import (
	_ "embed" // The stylesheets are compiled in.
	"slices"

	"toolmend/internal/metrics"
)

var (
	//go:embed base.css
	baseCSS string
	//go:embed figures.css
	figuresCSS string
	//go:embed text.css
	textCSS string
)

// Stylesheet styles every component, in light and dark. It loads nothing.
var Stylesheet = baseCSS + figuresCSS + textCSS

// Target is what a name or a figure stands for. Empty fields do not narrow it.
type Target struct {
	Model, Policy, Tool, Field string
	// Page asks for the page about the field, else the tool, else the model.
	// Without it, the target is the trials behind a figure.
	Page bool
	// Filters narrow those trials. It holds pairs of a trial filter's name and its value.
	Filters []string
}

// TargetOf stands for one model under one policy.
func TargetOf(result metrics.Result) Target {
	return Target{Model: result.Model, Policy: result.Policy}
}

// At narrows a target to a tool, or to one of its fields.
func (t Target) At(tool, field string) Target {
	t.Tool, t.Field = tool, field
	return t
}

// Of narrows a target to the trials behind a rate.
func (t Target) Of(rate metrics.Measure) Target { return t.Where("rate", string(rate)) }

// Where adds filters.
func (t Target) Where(filters ...string) Target {
	t.Filters = slices.Concat(t.Filters, filters)
	return t
}

// Linker gives the address of a target. With a nil Linker nothing is a link.
type Linker func(Target) string

// To is the address of a target, or empty.
func (l Linker) To(target Target) string {
	if l == nil {
		return ""
	}
	return l(target)
}

// Page is the address of the page about a target.
func (l Linker) Page(target Target) string {
	target.Page = true
	return l.To(target)
}
