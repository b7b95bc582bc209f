// Package expr evaluates the conditions of routes and output branches: expr
// expressions over one JSON value.
package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"leather/internal/base/textx"
)

// Condition is a compiled expression. It is safe for concurrent use.
type Condition struct {
	source, variable string
	program          *vm.Program
}

// Compile checks src, in which variable is the only name defined.
func Compile(src, variable string) (*Condition, error) {
	if strings.TrimSpace(src) == "" {
		return nil, errors.New("the expression is empty")
	}
	program, err := expr.Compile(src, expr.Env(types.Map{variable: types.Any}), expr.Patch(optionalFields{}))
	if err != nil {
		cause := brief(err)
		if strings.HasPrefix(cause, "unknown name") {
			cause += "; the only variable is " + variable
		}
		return nil, fmt.Errorf("expression %q: %s", src, cause)
	}
	if t := program.Node().Type(); t == nil || t.Kind() != reflect.Bool && t.Kind() != reflect.Interface {
		return nil, fmt.Errorf("expression %q must be true or false, as in %s.state == \"open\"", src, variable)
	}
	return &Condition{source: src, variable: variable, program: program}, nil
}

// Match evaluates the condition on a value from [Decode]. A missing field, at
// any depth, is nil: it equals nothing else, and a condition that needs its
// value does not match. A value of the wrong type is an error.
func (c *Condition) Match(value any) (bool, error) {
	result, err := expr.Run(c.program, map[string]any{c.variable: value})
	if err != nil {
		if cause := brief(err); !lacksValue.MatchString(cause) {
			return false, fmt.Errorf("expression %q: %s", c.source, cause)
		}
		return false, nil
	}
	matched, ok := result.(bool)
	if !ok && result != nil {
		return false, fmt.Errorf("expression %q gave a %T, not true or false", c.source, result)
	}
	return matched, nil
}

// lacksValue matches the ways in which expr reports an operation on nil. It has no typed errors.
var lacksValue = regexp.MustCompile(`<nil>|\bis nil\b|\(type nil\)|\bon zero Value|index out of range|cannot fetch`)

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

// brief leaves out the lines in which expr draws the position.
func brief(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Sprintf("%s (column %d)", located.Message, located.Column+1)
	}
	return err.Error()
}

// Decode returns the JSON value that text is or holds in a code fence, as
// models like to answer. Any other text is returned as a string, without the
// space around it.
func Decode(text []byte) any {
	text = bytes.TrimSpace(textx.Decode(text))
	candidates := [][]byte{text}
	for _, fence := range fences {
		for _, block := range fence.FindAllSubmatch(text, -1) {
			candidates = append(candidates, block[1])
		}
	}
	for _, candidate := range candidates {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(candidate))
		decoder.UseNumber()
		if json.Valid(candidate) && decoder.Decode(&value) == nil {
			return withNumbers(value)
		}
	}
	return string(text)
}

// An unlabelled fence counts only when it is the whole text.
var fences = []*regexp.Regexp{
	regexp.MustCompile("(?is)^```(?:json)?(.*)```$"),
	regexp.MustCompile("(?is)```json(.*?)\\n\\s*```"),
}

// withNumbers makes whole numbers integers, so that large ids compare exactly and % works.
func withNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := strconv.Atoi(v.String()); err == nil {
			return n
		}
		f, _ := v.Float64() // out of range gives an infinity, which still compares rightly
		return f
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return value
}
