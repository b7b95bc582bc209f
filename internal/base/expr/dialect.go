package expr

import (
	"encoding/json"
	"errors"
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
	return e.findAlternatives(tree.Node)
}

// findAlternatives compiles both sides if the whole expression is a ?? b, a || b or a && b.
func (e *Expression) findAlternatives(root ast.Node) error {
	choice, ok := root.(*ast.BinaryNode)
	if !ok || decides[choice.Operator] == nil {
		return nil
	}
	e.decides = decides[choice.Operator]
	for _, side := range []ast.Node{choice.Left, choice.Right} {
		alternative, err := Compile(side.String())
		if err != nil {
			return err
		}
		e.alternatives = append(e.alternatives, alternative)
	}
	return nil
}

// decides says, for each such operator, whether the value of its left side is that of the whole.
var decides = map[string]func(left any) bool{
	"??": func(left any) bool { return left != nil },
	"||": isTrue, "or": isTrue, "&&": isNotTrue, "and": isNotTrue,
}

func isTrue(value any) bool    { return value == true }
func isNotTrue(value any) bool { return value != true }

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
		if (isNil(n.Left) || isNil(n.Right)) && (n.Operator == "==" || n.Operator == "!=") {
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
		expr.Function(fieldOrNilName, fieldOrNil), expr.Function("string", toText, new(func(any) string)),
		expr.Function("toJSON", toJSON, new(func(any) string)),
		inKeyOrder("keys", func(key string, _ any) any { return key }),
		inKeyOrder("values", func(_ string, value any) any { return value }),
		inKeyOrder("toPairs", func(key string, value any) any { return []any{key, value} }),
	}
}

// toText replaces the built-in string, which writes a map as Go does and a missing value as <nil>.
func toText(args ...any) (any, error) {
	if args[0] == nil {
		return nil, errors.New("the argument of string is nil")
	}
	return Text(args[0]), nil
}

// toJSON replaces the built-in one, which writes a missing value as null.
func toJSON(args ...any) (any, error) {
	if args[0] == nil {
		return nil, errors.New("the argument of toJSON is nil")
	}
	data, err := json.MarshalIndent(Normalize(args[0]), "", "  ")
	return string(data), err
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
