package contract

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kaptinlin/jsonschema"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// validator runs the library on one tool's schema, and takes over where the
// library is wrong: patterns, which it reads as RE2, and unknown formats and
// empty enums.
type validator struct {
	compiler  *jsonschema.Compiler
	patterns  map[string]*pattern
	recursive bool

	// serial is set when validation writes state: the library's, under
	// patternProperties, or the clock of backtracking patterns.
	serial   bool
	mu       sync.Mutex
	deadline time.Time
	timedOut bool
	// backtrackingKeys are the nodes with patternProperties that RE2 cannot compile.
	backtrackingKeys []*Node
}

func newValidator() *validator {
	compiler := jsonschema.NewCompiler().SetAssertFormat(true).SetDefaultBaseURI(documentURI)
	// By default, the library fetches a reference to another document.
	clear(compiler.Loaders)
	return &validator{compiler: compiler, patterns: map[string]*pattern{}}
}

// adjust corrects the library's schema of one node.
func (v *validator) adjust(n *Node) error {
	n.sameValue = n.inPlace()
	if n.source == false || n.keywords.has("enum") && len(n.keywords.list("enum")) == 0 {
		// The library would let an empty enum accept everything.
		n.never, n.check.Boolean = true, new(false)
	}
	for _, source := range n.keywords.object("patternProperties").names() {
		compiled, err := v.compilePattern(source)
		if err != nil {
			return err
		}
		v.serial = true
		if compiled.linear == nil {
			v.backtrackingKeys = append(v.backtrackingKeys, n)
		}
	}
	n.setPatternProperties(nil)
	return v.setFormat(n)
}

// setFormat checks a node's format and pattern as one custom format. The
// library's own would refuse every value of an unknown format, such as int32.
func (v *validator) setFormat(n *Node) (err error) {
	var compiled *pattern
	if source := n.keywords.text("pattern"); source != "" {
		if compiled, err = v.compilePattern(source); err != nil {
			return err
		}
	}
	if format := formatCheck(n.keywords.text("format")); format != nil || compiled != nil {
		n.check.Format = new(n.keywords.text("format") + "\x00" + n.keywords.text("pattern"))
		v.compiler.RegisterFormat(*n.check.Format, func(value any) bool {
			text, ok := value.(string)
			return !ok || (format == nil || format(text)) && (compiled == nil || v.matches(compiled, text))
		})
	}
	return nil
}

// formatCheck is nil for a format that is not known, which any value meets.
func formatCheck(format string) func(any) bool {
	check := jsonschema.Formats[format]
	switch format {
	case "uri", "iri", "uri-reference", "iri-reference":
		return func(value any) bool {
			return !strings.ContainsAny(as[string](value), " \t\r\n<>\"\\^`{|}") && check(value)
		}
	case "regex":
		return func(value any) bool {
			_, err := compilePattern(as[string](value))
			return err == nil
		}
	}
	return check
}

func (v *validator) compilePattern(source string) (*pattern, error) {
	if compiled := v.patterns[source]; compiled != nil {
		return compiled, nil
	}
	compiled, err := compilePattern(source)
	if err != nil {
		return nil, err
	}
	v.patterns[source] = compiled
	v.serial = v.serial || compiled.linear == nil
	return compiled, nil
}

func (v *validator) matches(p *pattern, text string) bool {
	if p.linear == nil && time.Now().After(v.deadline) {
		v.timedOut = true
		return false
	}
	ok, err := p.match(text)
	if err != nil {
		v.timedOut = true
	}
	return ok
}

// setPatternProperties hands the library patterns that it can compile. One
// that needs backtracking becomes the list of those keys that match it.
func (n *Node) setPatternProperties(keys []string) {
	schemas := jsonschema.SchemaMap{}
	for source, node := range n.keywords.object("patternProperties").all() {
		p, expression := n.validator.patterns[source], `[^\s\S]`
		if p.linear != nil {
			expression = p.linear.String()
		}
		for _, key := range keys {
			if p.linear == nil && n.validator.matches(p, key) {
				expression += "|^" + regexp.QuoteMeta(key) + "$"
			}
		}
		// The group's name keeps equal expressions apart.
		schemas[fmt.Sprintf("(?P<p%d>%s)", len(schemas), expression)] = as[*Node](node).check
	}
	if len(schemas) > 0 {
		n.check.PatternProperties = &schemas
	}
}

// evaluate is the library's verdict, or nil where a limit prevented one.
func (n *Node) evaluate(value any, count int) *jsonschema.EvaluationResult {
	steps := baseSteps + stepsPerValue*count
	if n.deductSteps(value, &steps); steps < 0 {
		return nil
	}
	v := n.validator
	if !v.serial {
		return n.check.ValidateStruct(value)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.deadline, v.timedOut = time.Now().Add(callPatternTime), false
	for _, node := range v.backtrackingKeys {
		node.setPatternProperties(keysIn(value))
	}
	result := n.check.ValidateStruct(value)
	// One slow value counts as a mismatch. That must not make a call valid, as
	// under "not", nor blame values that were never tried.
	if v.timedOut && (result.Valid || time.Now().After(v.deadline)) {
		return nil
	}
	return result
}

func keysIn(value any) []string {
	keys := slices.Collect(maps.Keys(as[map[string]any](value)))
	jsonval.Walk(value, func(_ jsonval.Place, member any) {
		keys = slices.AppendSeq(keys, maps.Keys(as[map[string]any](member)))
	})
	return distinct(keys)
}

// Accepts says whether a jsonval tree is valid.
func (n *Node) Accepts(value any) bool {
	if n == nil {
		return true
	}
	count, hasOversized := countValues(value)
	if hasOversized {
		return false
	}
	result := n.evaluate(value, count)
	return result != nil && result.Valid
}

// faults lists what is wrong with a value, in the schema's order.
func (n *Node) faults(value any) []fault {
	var faults []fault
	count, hasOversized := countValues(value)
	if hasOversized {
		value = withoutOversized(value, nil, &faults)
	}
	result := n.evaluate(value, count)
	switch {
	case result == nil:
		return []fault{{kind: chat.KindOther, want: "too complex to check, send shorter and less deeply nested values"}}
	case result.Valid && !hasOversized:
		return nil
	}
	return n.sortFaults(append(faults, explain(result, value, nil)...))
}
