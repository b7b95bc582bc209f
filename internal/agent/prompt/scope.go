package prompt

import (
	"crypto/rand"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
)

var (
	scopeNames = append(api.RunScope(), api.ScopeEach)
	// mayReadScope is a quick test, as nearly no prompt does.
	mayReadScope = regexp.MustCompile(`\{\{[^}]*\b(` + strings.Join(scopeNames, "|") + `)\b`)
	action       = regexp.MustCompile(`^-?\s*(?:else\s+)?(if|range|with|end|else)\b`)
	dottedPath   = regexp.MustCompile(`(^|[\s(])(\$?)\.(\pL\w*(?:\.\w+)*)`)
)

// MayReadScope reports whether a prompt or a hook may have a placeholder over the scope.
func MayReadScope(text string) bool {
	return strings.Contains(text, "{{") && mayReadScope.MatchString(text)
}

// Bound is a prompt or a hook whose placeholders over the scope have been replaced by variables.
type Bound struct {
	Text string
	Vars map[string]string
	// missing holds the error of each placeholder that has no value, by the mark that stands for it.
	missing map[string]error
}

// Bind evaluates the placeholders that read the scope, such as {{input.title}}. A variable of the same name wins.
// Braces that are the prompt's own text stay: ${{ … }}, and in code those with a space inside or with no value.
// isCode says that all the text is code, as a hook is. There {{.name}} belongs to other programs.
func Bind(text string, vars map[string]string, source expr.Source, isCode bool) (Bound, error) {
	if source == nil || !MayReadScope(text) || strings.Count(text, "{{") > maxActions {
		return Bound{Text: text, Vars: vars}, nil
	}
	b := &binder{Bound: Bound{Vars: maps.Clone(vars), missing: map[string]error{}}, own: vars, source: source, isCode: isCode}
	code, _ := codeIn(text)
	var out strings.Builder
	for at := 0; ; {
		start := strings.Index(text[at:], "{{")
		if start < 0 {
			b.Text = out.String() + text[at:]
			return b.Bound, b.err
		}
		start += at
		inside, length := expr.Placeholder(text[start:])
		end := start + max(length, len("{{"))
		written := text[start:end]
		isText := strings.HasPrefix(written, "{{ ") && (code[start] && !isCode || strings.HasSuffix(text[:start], "$"))
		if length > 0 && !isText {
			written = b.replace(written, inside, code[start] && !isCode)
		}
		out.WriteString(text[at:start] + written)
		at = end
	}
}

type binder struct {
	Bound
	own    map[string]string
	source expr.Source
	isCode bool
	// blocks are the actions of Go's templates that are open, innermost last.
	blocks []string
	err    error
}

// dotIsRoot reports whether .name reads a variable, and not a field of an element.
func (b *binder) dotIsRoot() bool {
	return !b.isCode && !slices.Contains(b.blocks, "range") && !slices.Contains(b.blocks, "with")
}

func (b *binder) replace(written, inside string, inCode bool) string {
	if m := action.FindStringSubmatch(inside); m != nil {
		return b.replaceInAction(written, m[1], strings.Contains(m[0], "else"))
	}
	if strings.HasPrefix(inside, ".") && b.dotIsRoot() {
		inside = inside[1:]
	}
	value, readsScope, err := b.evaluate(inside)
	if _, missing := errors.AsType[*expr.MissingError](err); !readsScope || missing && inCode {
		return written
	}
	if err != nil {
		// It is a fault only if the branch that it stands in is taken.
		value = rand.Text()
		b.missing[value] = err
	}
	return "{{" + b.add(value) + "}}"
}

// replaceInAction lets an action such as {{if .vars.urgent}} read the scope.
func (b *binder) replaceInAction(written, keyword string, isElse bool) string {
	written = dottedPath.ReplaceAllStringFunc(written, func(path string) string {
		m := dottedPath.FindStringSubmatch(path)
		if m[2] == "" && !b.dotIsRoot() {
			return path
		}
		value, readsScope, err := b.evaluate(m[3])
		if _, missing := errors.AsType[*expr.MissingError](err); !readsScope || missing {
			return path
		}
		b.err = errors.Join(b.err, err)
		return m[1] + "$." + b.add(value)
	})
	switch {
	case keyword == "end":
		b.blocks = b.blocks[:max(len(b.blocks)-1, 0)]
	case !isElse:
		b.blocks = append(b.blocks, keyword)
	}
	return written
}

func (b *binder) evaluate(source string) (value string, readsScope bool, err error) {
	e, _ := expr.Compile(source) // What does not compile is no placeholder of ours.
	if e == nil || len(e.Reads()) == 0 {
		return "", false, nil
	}
	for _, path := range e.Reads() {
		if _, shadowed := b.own[path.Variable]; shadowed || !slices.Contains(scopeNames, path.Variable) {
			return "", false, nil
		}
	}
	result, err := b.source.Value(e)
	return expr.Text(result), true, err
}

func (b *binder) add(value string) (name string) {
	name = "scope_value_" + strconv.Itoa(len(b.Vars))
	if b.Vars == nil {
		b.Vars = map[string]string{}
	}
	b.Vars[name] = value
	return name
}

// Check returns the error of a placeholder with no value that has found its way into a filled text.
func (b Bound) Check(filled string) error {
	var first error
	firstAt := len(filled)
	for mark, err := range b.missing {
		if at := strings.Index(filled, mark); at >= 0 && at < firstAt {
			first, firstAt = err, at
		}
	}
	return first
}
