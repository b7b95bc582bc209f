package prompt

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

const (
	// maxActions bounds nesting too, for which the template parser has no limit.
	maxActions = 10_000
	maxSteps   = 1_000_000
	maxBytes   = 64 << 20
)

var (
	errActions = fmt.Errorf("the template has more {{ than the limit of %d", maxActions)
	errSteps   = fmt.Errorf("the template takes more steps than the limit of %d", maxSteps)
	errSize    = fmt.Errorf("the template expands past the limit of %d MiB", maxBytes>>20)
)

// output stops a template at the limits. Each write is a step.
type output struct {
	text  strings.Builder
	steps int
}

func (o *output) Write(p []byte) (int, error) {
	o.steps++
	if o.steps > maxSteps {
		return 0, errSteps
	}
	if o.text.Len()+len(p) > maxBytes {
		return 0, errSize
	}
	return o.text.Write(p)
}

// countSteps starts each block with an empty text, so that a loop which prints nothing still writes.
func countSteps(block *parse.ListNode) {
	if block == nil {
		return
	}
	for _, n := range block.Nodes {
		var branch parse.BranchNode
		switch n := n.(type) {
		case *parse.IfNode:
			branch = n.BranchNode
		case *parse.RangeNode:
			branch = n.BranchNode
		case *parse.WithNode:
			branch = n.BranchNode
		}
		countSteps(branch.List)
		countSteps(branch.ElseList)
	}
	block.Nodes = slices.Insert(block.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
}

// builders replace the template functions that make text, with which a loop could double a variable without writing it.
var builders = template.FuncMap{
	"print": limited(fmt.Sprint), "println": limited(fmt.Sprintln),
	"html": limited(template.HTMLEscaper), "js": limited(template.JSEscaper), "urlquery": limited(template.URLQueryEscaper),
	"printf": func(format string, args ...any) (string, error) { return withinLimit(fmt.Sprintf(format, args...)) },
}

func limited(build func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) { return withinLimit(build(args...)) }
}

func withinLimit(text string) (string, error) {
	if len(text) > maxBytes {
		return "", errSize
	}
	return text, nil
}
