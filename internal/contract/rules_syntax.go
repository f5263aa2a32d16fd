package contract

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
)

// mentions collects the fields that a check reads. The walk visits children first.
type mentions struct {
	order    []ast.Node
	paths    map[ast.Node]path
	locals   map[string]bool
	optional map[string]bool
	clock    bool
}

func (m *mentions) Visit(node *ast.Node) {
	m.order = append(m.order, *node)
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		m.paths[n] = path{n.Value}
		if n.Value == "$env" {
			m.paths[n] = path{}
		}
	case *ast.MemberNode:
		key, named := n.Property.(*ast.StringNode)
		if outer, ok := m.paths[n.Node]; ok && named && !n.Method {
			m.paths[n] = outer.with(key.Value)
			delete(m.paths, n.Node)
			m.optional[m.paths[n].String()] = m.optional[m.paths[n].String()] || n.Optional
		}
	case *ast.BinaryNode:
		_, leftNil := n.Left.(*ast.NilNode)
		_, rightNil := n.Right.(*ast.NilNode)
		if rightNil || n.Operator == "??" {
			m.optional[m.paths[n.Left].String()] = true
		} else if leftNil {
			m.optional[m.paths[n.Right].String()] = true
		}
	case *ast.VariableDeclaratorNode:
		m.locals[n.Name] = true
	case *ast.BuiltinNode:
		m.clock = m.clock || n.Name == "now"
	}
}

func (m *mentions) fields() []path {
	var fields []path
	for _, node := range m.order {
		if at := m.paths[node]; len(at) > 0 && !m.locals[as[string](at[0])] {
			fields = append(fields, at)
		}
	}
	return fields
}

// functionNames lets a field be called count or date, like expr's functions.
type functionNames struct{ locals map[string]bool }

func (f functionNames) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && isFunction(name.Value) && !f.locals[name.Value] {
		ast.Patch(node, &ast.MemberNode{Node: &ast.IdentifierNode{Value: "$env"}, Property: &ast.StringNode{Value: name.Value}})
	}
}

func isFunction(name string) bool {
	_, ok := builtin.Index[name]
	return ok
}

// absentParents reads box.width as nil when there is no box.
type absentParents struct{}

func (absentParents) Visit(node *ast.Node) {
	if member, ok := (*node).(*ast.MemberNode); ok && !member.Method && !member.Optional {
		member.Optional = true
		ast.Patch(node, &ast.ChainNode{Node: member})
	}
}

// exactOperators makes operators read dates as instants, and fractions as
// decimals. As text, 10:00+02:00 would come after 09:00Z; in floating point,
// 0.1 + 0.2 would not equal 0.3.
type exactOperators struct{}

const instantFunction, decimalFunction = "$instant", "$decimal"

func (exactOperators) Visit(node *ast.Node) {
	call := func(name string, arguments ...ast.Node) ast.Node {
		return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
	}
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if n.Name == "sum" {
			*node = call(decimalFunction, n)
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"<", "<=", ">", ">=", "==", "!=", "+", "-"}, n.Operator) {
			n.Left, n.Right = call(instantFunction, n.Left), call(instantFunction, n.Right)
		}
		switch n.Operator {
		case "+", "*", "/":
			*node = call(decimalFunction, n)
		case "-":
			*node = call(decimalFunction, n, n.Left)
		}
	}
}

// decimal rounds a computed fraction to the 15 digits that floating point holds
// exactly. A difference holds only those of its first operand, which follows it.
func decimal(args ...any) (any, error) {
	result, ok := args[0].(float64)
	if !ok || result == 0 {
		return args[0], nil
	}
	magnitude := max(math.Abs(result), math.Abs(runtime.ToFloat64(args[len(args)-1])))
	places := max(0, 14-int(math.Floor(math.Log10(magnitude))))
	return strconv.ParseFloat(strconv.FormatFloat(result, 'f', min(places, maxDigits), 64), 64)
}

// instant reads text that is a date or a date-time, in UTC if it has no offset.
func instant(value any) any {
	if text, ok := value.(string); ok {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
			if parsed, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
				return parsed
			}
		}
	}
	return value
}
