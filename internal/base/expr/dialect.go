package expr

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
)

// inspect finds what the source reads, and whether it spells out nil as a result.
func (e *Expression) inspect() error {
	tree, err := parser.Parse(e.source)
	if err != nil {
		return err
	}
	in := inspector{fields: map[*ast.IdentifierNode]string{}}
	ast.Walk(&tree.Node, &in)
	for _, name := range in.names {
		path := Path{Variable: name.Value, Field: in.fields[name]}
		if !slices.Contains(in.declared, name.Value) && !slices.Contains(e.reads, path) {
			e.reads = append(e.reads, path)
		}
	}
	e.allowsNil = in.nils > 0
	return nil
}

type inspector struct {
	names  []*ast.IdentifierNode
	fields map[*ast.IdentifierNode]string
	// declared are the names that let has made.
	declared []string
	// nils counts those that are not merely compared with.
	nils int
}

func (in *inspector) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		in.names = append(in.names, n)
	case *ast.VariableDeclaratorNode:
		in.declared = append(in.declared, n.Name)
	case *ast.MemberNode:
		name, isVariable := n.Node.(*ast.IdentifierNode)
		field, isNamed := n.Property.(*ast.StringNode)
		if isVariable && isNamed {
			in.fields[name] = field.Value
		}
	case *ast.NilNode:
		in.nils++
	case *ast.BinaryNode:
		_, left := n.Left.(*ast.NilNode)
		_, right := n.Right.(*ast.NilNode)
		if (left || right) && (n.Operator == "==" || n.Operator == "!=") {
			in.nils--
		}
	}
}

func (e *Expression) options() []expr.Option {
	env := types.Map{Now: types.TypeOf(time.Time{})}
	for _, path := range e.reads {
		env[path.Variable] = types.Any
	}
	return []expr.Option{
		expr.Env(env), expr.Patch(optionalFields{}), expr.Patch(fixedNow{}),
		inKeyOrder("keys", func(key string, _ any) any { return key }),
		inKeyOrder("values", func(_ string, value any) any { return value }),
		inKeyOrder("toPairs", func(key string, value any) any { return []any{key, value} }),
	}
}

// inKeyOrder replaces a built-in function that lists a map in a random order.
func inKeyOrder(name string, element func(key string, value any) any) expr.Option {
	list := func(args ...any) (any, error) {
		entries, ok := Normalize(args[0]).(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s needs a map, not %T", name, args[0])
		}
		elements := make([]any, 0, len(entries))
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			elements = append(elements, element(key, entries[key]))
		}
		return elements, nil
	}
	return expr.Function(name, list, new(func(any) []any))
}

// fixedNow reads now() from the scope, so that every attempt at a run computes the same.
type fixedNow struct{}

func (fixedNow) Visit(node *ast.Node) {
	if call, ok := (*node).(*ast.BuiltinNode); ok && call.Name == "now" && len(call.Arguments) == 0 {
		ast.Patch(node, &ast.IdentifierNode{Value: Now})
	}
}

// optionalFields reads each a.b as a?.b, and makes a missing field false when
// it is tested or ordered, so that the other side of an "or" still counts.
type optionalFields struct{}

func (optionalFields) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method && !n.Optional {
			n.Optional = true
			ast.Patch(node, &ast.ChainNode{Node: n})
		}
	case *ast.BinaryNode:
		for _, side := range []*ast.Node{&n.Left, &n.Right} {
			field, ok := (*side).(*ast.ChainNode)
			if !ok {
				continue
			}
			switch n.Operator {
			case "||", "or", "&&", "and":
				ast.Patch(side, &ast.BinaryNode{Operator: "??", Left: field, Right: &ast.BoolNode{}})
			case "<", "<=", ">", ">=":
				present := &ast.BinaryNode{Operator: "!=", Left: field, Right: &ast.NilNode{}}
				ast.Patch(node, &ast.BinaryNode{Operator: "&&", Left: present, Right: *node})
			}
		}
	}
}
