package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

type rule struct {
	Rule
	program *vm.Program
	// reads are the fields that the check mentions. Optional ones may be absent.
	reads    []path
	optional map[string]bool
}

func (t *Tool) compileRule(declared Rule) (rule, error) {
	if strings.TrimSpace(declared.Check) == "" {
		return rule{}, errors.New(`it needs a "check", such as "end > start"`)
	}
	if t.root.Field(declared.Field) == nil {
		return rule{}, t.noField(declared.Field)
	}
	tree, err := exprparser.Parse(declared.Check)
	if err != nil {
		return rule{}, checkError(declared, err)
	}
	found := &mentions{optional: map[string]bool{}, paths: map[ast.Node]path{}, locals: map[string]bool{}}
	ast.Walk(&tree.Node, found)
	compiled := rule{Rule: declared, reads: found.fields(), optional: found.optional}
	compiled.Message = cmp.Or(declared.Message, "must satisfy "+declared.Check)
	for _, read := range compiled.reads {
		if !t.root.reaches(read) {
			return rule{}, t.noField(read.String())
		}
	}
	if found.clock {
		return rule{}, errors.New("now() is not available: a verdict must not depend on the day")
	}
	shadowed := expr.Patch(functionNames{found.locals})
	if _, err := expr.Compile(declared.Check, expr.Env(t.fieldTypes()), expr.AllowUndefinedVariables(), expr.AsBool(), shadowed); err != nil {
		return rule{}, checkError(declared, err)
	}
	compiled.program, err = expr.Compile(declared.Check, shadowed, expr.Patch(absentParents{}), expr.Patch(exactOperators{}),
		expr.Function(decimalFunction, decimal),
		expr.Function(instantFunction, func(args ...any) (any, error) { return instant(args[0]), nil }))
	if err != nil {
		return rule{}, checkError(declared, err)
	}
	return compiled, nil
}

// checkError keeps the first line: the rest of expr's errors is a drawing.
func checkError(declared Rule, err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("check %s: %s", show(declared.Check), cause)
}

// reaches says whether a path names a field. Below a free-form object, any does.
func (n *Node) reaches(at path) bool {
	for i, step := range at {
		member := n.Member(as[string](step))
		if member == nil {
			return i > 0 && len(n.Properties()) == 0 && n.Allows("object")
		}
		n = member
	}
	return true
}

// fieldTypes holds a sample of each scalar field, for expr's type checker.
func (t *Tool) fieldTypes() map[string]any {
	samples := map[string]any{"string": "", "integer": 0, "number": 0.0, "boolean": false}
	env := map[string]any{}
	for _, name := range t.root.Properties() {
		property := t.root.Property(name)
		types := property.Types()
		// A field must not hide the function of the same name.
		if len(types) == 1 && samples[types[0]] != nil && !isFunction(name) && !strings.HasPrefix(property.outline().text("format"), "date") {
			env[name] = samples[types[0]]
		}
	}
	return env
}

// brokenRules runs each rule whose fields are present and have no faults. A
// check that cannot be computed is broken.
func (t *Tool) brokenRules(args map[string]any, faults []fault) []fault {
	if len(t.rules) == 0 {
		return nil
	}
	env := forExpr(t.WithDefaults(args))
	var broken []fault
	for _, r := range t.rules {
		if !r.applies(env, faults) {
			continue
		}
		if held, err := expr.Run(r.program, env); err != nil || held != true {
			broken = append(broken, r.fault(args))
		}
	}
	return broken
}

func (r rule) applies(env any, faults []fault) bool {
	for _, read := range r.reads {
		if value, _ := jsonval.At(env, read.place().Pointer); value == nil && !r.optional[read.String()] {
			return false
		}
		if slices.ContainsFunc(faults, func(f fault) bool { return f.at.within(read) || read.within(f.at) }) {
			return false
		}
	}
	return true
}

func (r rule) fault(args map[string]any) fault {
	f := fault{kind: chat.KindRule, want: r.Message, authored: true}
	if _, whole := args[r.Field]; whole {
		f.at = path{r.Field}
	} else if r.Field != "" {
		f.at = anys(strings.Split(r.Field, "."))
	}
	if value, sent := jsonval.At(args, f.at.place().Pointer); sent && f.at != nil {
		f.got = got(value)
	}
	return f
}

// forExpr turns numbers into int where they fit, and float64 otherwise, in place.
func forExpr(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = forExpr(member)
		}
	case []any:
		for i, item := range value {
			value[i] = forExpr(item)
		}
	case json.Number:
		if oversized(value) {
			return nil
		}
		exact := rational(value)
		if exact.IsInt() && exact.Num().IsInt64() {
			return int(exact.Num().Int64())
		}
		rounded, _ := exact.Float64()
		return rounded
	}
	return value
}
