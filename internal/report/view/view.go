// Package view is the design system: the stylesheet, and the components that show
// rates, outcomes and JSON. It needs no script, no inline style and no
// database, so that the dashboard and the HTML report look the same.
//
// A page includes Stylesheet, and renders Glossary once for its Terms.
package view

import (
	_ "embed" // The stylesheets are compiled in.

	"toolmend/internal/loop"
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
	// Measure is the Key of the rate whose trials are wanted.
	Measure string
	Outcome loop.Outcome
}

// Linker gives the address of a target. With a nil Linker nothing is a link.
type Linker func(Target) string

// Trials is the address of the trials behind one rate of a target.
func (l Linker) Trials(target Target, measure Measure) string {
	target.Measure = measure.Key
	return l.to(target)
}

// Page is the address of the page about a target.
func (l Linker) Page(target Target) string {
	target.Page = true
	return l.to(target)
}

func (l Linker) to(target Target) string {
	if l == nil {
		return ""
	}
	return l(target)
}
