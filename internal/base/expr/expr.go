// Package expr evaluates what resources compute from JSON values: expressions in the expr language, and templates
// that hold them between {{ and }}. The same scope always gives the same result.
package expr

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/internal/base/textx"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// Scope holds the variables that expressions read: JSON values as [Parse] returns them, or a [Lazy] one.
type Scope map[string]any

// Lazy is a value that is worked out only if an expression reads it.
type Lazy func() (any, error)

// Now is the key of the [time.Time] in a [Scope] that now() returns. Without it, that is the clock's.
const Now = "$now"

// Guard is the key of an optional func(Path) error in a [Scope]. An expression fails with its error for anything that it reads.
const Guard = "$guard"

// Get returns a variable, or nil.
func (s Scope) Get(name string) (any, error) {
	if lazy, ok := s[name].(Lazy); ok {
		return lazy()
	}
	return s[name], nil
}

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct {
	source  string
	program *vm.Program
	reads   []Path
	// allowsNil says that the source spells out nil as a result, as in input.label ?? nil.
	allowsNil bool
	// alternatives are the two sides of ??, || or &&, which are evaluated apart if the whole lacks a value.
	// decides tells whether the left one is enough.
	alternatives []*Expression
	decides      func(left any) bool
}

// Path is a variable that an expression reads, and the field of it if the source names one.
type Path struct{ Variable, Field string }

// compiled holds each expression by its source. It grows only with the files that users write.
var compiled sync.Map

// Compile parses src. [Expression.CheckVariables] tells whether its names exist.
func Compile(src string) (*Expression, error) {
	if e, ok := compiled.Load(src); ok {
		return e.(*Expression), nil
	}
	if strings.TrimSpace(src) == "" {
		return nil, errors.New("the expression is empty")
	}
	e := &Expression{source: src}
	err := e.inspect()
	if err == nil {
		e.program, err = expr.Compile(src, e.options()...)
	}
	if err != nil {
		return nil, fmt.Errorf("expression %q: %s", src, brief(err))
	}
	compiled.Store(src, e)
	return e, nil
}

// String returns the source.
func (e *Expression) String() string { return e.source }

// Reads returns what the expression reads from its scope.
func (e *Expression) Reads() []Path { return e.reads }

// ReadsVariable reports whether the expression reads the named variable.
func (e *Expression) ReadsVariable(name string) bool {
	return slices.ContainsFunc(e.reads, func(p Path) bool { return p.Variable == name })
}

// CheckVariables returns an error if the expression reads a variable that is not among known.
func (e *Expression) CheckVariables(known []string) error {
	for _, path := range e.reads {
		if !slices.Contains(known, path.Variable) {
			hint := cmp.Or(textx.Suggest(path.Variable, known), "; here there are "+strings.Join(known, ", "))
			return fmt.Errorf("expression %q: unknown name %s%s", e.source, path.Variable, hint)
		}
	}
	return nil
}

// CheckCondition returns an error if the expression can be neither true nor false.
func (e *Expression) CheckCondition() error {
	t := e.program.Node().Type()
	if t == nil || t.Kind() != reflect.Bool && t.Kind() != reflect.Interface {
		return fmt.Errorf("expression %q must be true or false, as in input.state == \"open\"", e.source)
	}
	return nil
}

// Match evaluates a condition. A missing field, at any depth, is nil: it equals nothing else,
// and a condition that needs its value does not match. A value of the wrong type is an error.
func (e *Expression) Match(scope Scope) (bool, error) {
	result, err := e.run(scope)
	if err != nil {
		return false, err
	}
	matched, ok := result.(bool)
	if !ok && result != nil {
		return false, fmt.Errorf("expression %q gave a %T, not true or false", e.source, result)
	}
	return matched, nil
}

// MissingError says that an expression has no value.
type MissingError struct{ Expression string }

func (e *MissingError) Error() string {
	operand := e.Expression
	if strings.ContainsAny(operand, " !+-*/") {
		operand = "(" + operand + ")"
	}
	return fmt.Sprintf(`{{%s}} has no value; if that may happen, give it a default, as in {{%s ?? ""}}`, e.Expression, operand)
}

// Value evaluates the expression. No value, or null, is a [*MissingError] unless the source asks for nil.
func (s Scope) Value(e *Expression) (any, error) {
	result, err := e.run(s)
	if err == nil && result == nil && !e.allowsNil {
		return nil, &MissingError{e.source}
	}
	return result, err
}

// Eval is [Scope.Value] for an expression that is yet to be compiled.
func (s Scope) Eval(src string) (any, error) {
	e, err := Compile(src)
	if err != nil {
		return nil, err
	}
	return s.Value(e)
}

// Match is [Expression.Match] for a condition that is yet to be compiled. An empty one matches.
func (s Scope) Match(src string) (bool, error) {
	if src == "" {
		return true, nil
	}
	e, err := Compile(src)
	if err != nil {
		return false, err
	}
	return e.Match(s)
}

// run returns nil if the expression needs a value that is missing.
func (e *Expression) run(scope Scope) (any, error) {
	env := map[string]any{Now: scope[Now]}
	if env[Now] == nil {
		env[Now] = time.Now()
	}
	for _, path := range e.reads {
		if guard, ok := scope[Guard].(func(Path) error); ok {
			if err := guard(path); err != nil {
				return nil, err
			}
		}
		value, err := scope.Get(path.Variable)
		if err != nil {
			return nil, err
		}
		env[path.Variable] = value
	}
	result, err := expr.Run(e.program, env)
	if err == nil {
		return result, nil
	}
	if !lacksValue.MatchString(brief(err)) {
		return nil, fmt.Errorf("expression %q: %s", e.source, brief(err))
	}
	if e.alternatives == nil {
		return nil, nil
	}
	left, err := e.alternatives[0].run(scope)
	if err != nil || e.decides(left) {
		return left, err
	}
	return e.alternatives[1].run(scope)
}

// lacksValue matches the ways in which expr reports an operation on nil. It has no typed errors.
var lacksValue = regexp.MustCompile(`<nil>|\bis nil\b|\(type nil\)|\bon zero Value|index out of range|cannot fetch`)

// brief leaves out the lines in which expr draws the position.
func brief(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Sprintf("%s (column %d)", located.Message, located.Column+1)
	}
	return err.Error()
}
