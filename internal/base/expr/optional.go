package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"
)

// optionalFields reads each a.b as a?.b, and makes a missing field false when
// it is tested or ordered, so that the other side of an "or" still counts.
type optionalFields struct{}

// searches are the built-in functions that look for the elements of which a condition holds.
var searches = []string{"any", "count", "filter", "find", "findIndex", "findLast", "findLastIndex"}

func (optionalFields) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method && !n.Optional {
			n.Optional = true
			ast.Patch(node, &ast.ChainNode{Node: n})
		}
	case *ast.BuiltinNode:
		for _, argument := range n.Arguments {
			if condition, ok := argument.(*ast.PredicateNode); ok && slices.Contains(searches, n.Name) {
				falseIfMissing(&condition.Node)
			}
		}
	case *ast.BinaryNode:
		patchOperands(node, n)
	}
}

func patchOperands(node *ast.Node, n *ast.BinaryNode) {
	hasNil := isNil(n.Left) || isNil(n.Right)
	for _, side := range []*ast.Node{&n.Left, &n.Right} {
		field, ok := (*side).(*ast.ChainNode)
		if !ok {
			continue
		}
		switch n.Operator {
		case "??":
			nilIfAbsent(side)
		case "==", "!=":
			if hasNil {
				nilIfAbsent(side)
			}
		case "||", "or", "&&", "and":
			falseIfMissing(side)
		case "<", "<=", ">", ">=":
			present := &ast.BinaryNode{Operator: "!=", Left: field, Right: &ast.NilNode{}}
			ast.Patch(node, &ast.BinaryNode{Operator: "&&", Left: present, Right: *node})
		}
	}
}

func isNil(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
}

func falseIfMissing(node *ast.Node) {
	if field, ok := (*node).(*ast.ChainNode); ok {
		ast.Patch(node, &ast.BinaryNode{Operator: "??", Left: field, Right: &ast.BoolNode{}})
	}
}

// nilIfAbsent is for a path of which the source asks whether it has a value.
// A field of a text or a list, and an element past the end, then have none, where they would fail the whole expression.
func nilIfAbsent(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.ChainNode:
		nilIfAbsent(&n.Node)
	case *ast.MemberNode:
		nilIfAbsent(&n.Node)
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: fieldOrNilName}, Arguments: []ast.Node{n.Node, n.Property}})
	}
}

const fieldOrNilName = "$field"

func fieldOrNil(args ...any) (value any, _ error) {
	if args[0] == nil {
		return nil, nil
	}
	defer func() { _ = recover() }() // A panic is how expr says that there is no such field or element.
	return runtime.Fetch(args[0], args[1]), nil
}
