package pack

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
)

var (
	// placeholder finds $${, which is the escape, ${{, which is a dollar sign before a template, and ${…}.
	placeholder = regexp.MustCompile(`\$\$\{|\$\{\{|\$\{(?:\{\{[^{}\n]*\}\}|[^}\n])*\}?`)
	wellFormed  = regexp.MustCompile(`^\$\{(` + namePattern + `)(:[=-](.*))?\}$`)

	// These match the ends of paths, in manifests and in short files, where a value has to be quoted or parsed around.
	scriptField     = regexp.MustCompile(`(steps\[\]\.run|hooks\.(pre_?[Rr]un|post_?[Ss]uccess|post_?[Ee]rror))$`)
	expressionField = regexp.MustCompile(`((\[\]|match)\.(when|for_?[Ee]ach)|(steps\[\]\.set|remember)\.[^.]+)$`)
)

// Filler fills values into the nodes of one file. A nil Filler changes nothing.
type Filler struct {
	values *Values
	report *node.Report
	lines  []string
	// written has the text, as it was typed, of each node that has changed.
	written map[*yaml.Node]string
	size    int
}

// Filler returns one for the file of a text.
func (v *Values) Filler(text string, r *node.Report) *Filler {
	if v == nil || !strings.Contains(text, "${") {
		return nil
	}
	return &Filler{values: v, report: r, lines: strings.Split(text, "\n"), written: map[*yaml.Node]string{}}
}

// FirstUse returns the first of these values that a text uses, and its line. The name is "" if it uses none.
func (v *Values) FirstUse(text string) (name string, line int) {
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		m := wellFormed.FindStringSubmatch(text[at[0]:at[1]])
		if m == nil {
			continue
		}
		if _, declared := v.declared[m[1]]; declared {
			return m[1], 1 + strings.Count(text[:at[0]], "\n")
		}
	}
	return "", 0
}

// Fill replaces the placeholders in all values under n, and reports whether the file is still free of errors.
func (f *Filler) Fill(n *yaml.Node) bool {
	if f == nil {
		return true
	}
	f.visit("", "", n)
	return !f.report.Failed()
}

// Changed reports whether n now differs from what its file holds.
func (f *Filler) Changed(n *yaml.Node) bool { return f != nil && f.written[n] != "" }

// Words splits the text of a node at the white space that was typed, and not at any that a value has brought.
func (f *Filler) Words(n *yaml.Node) []string {
	if !f.Changed(n) {
		return strings.Fields(node.String(n))
	}
	var words []string
	open := false
	for _, part := range f.parts(f.written[n], "", n.Line) {
		pieces := []string{part.Text}
		if !part.IsData {
			pieces = space.Split(part.Text, -1)
		}
		for i, piece := range pieces {
			open = open && i == 0
			if open {
				words[len(words)-1] += piece
			} else if piece != "" {
				words = append(words, piece)
				open = true
			}
		}
	}
	return words
}

var space = regexp.MustCompile(`\s+`)

func (f *Filler) visit(path, key string, n *yaml.Node) {
	for name, value := range node.Pairs(n) {
		if strings.Contains(name.Value, "${") {
			f.report.Errorf(name.Line, name.Value, "a key cannot hold ${…}, which is filled in only after the colon")
		}
		f.visit(path+"."+name.Value, name.Value, value)
	}
	if node.IsList(n) {
		for _, item := range n.Content {
			f.visit(path+"[]", key, item)
		}
	}
	if strings.Contains(n.Value, "${") {
		f.fillText(path, key, n)
	}
}

func (f *Filler) fillText(path, key string, n *yaml.Node) {
	typed := n.Value
	parts := f.parts(typed, key, n.Line)
	if scriptField.MatchString(path) {
		n.Value = prompt.ShellConstants(parts)
	} else {
		n.Value = join(parts, expressionField.MatchString(path))
	}
	if n.Value != typed {
		f.written[n] = typed
	}
	// Where any JSON belongs, a bare ${name} is a number or a boolean if its value reads as one.
	if n.Kind == yaml.ScalarNode && n.Style == 0 && wellFormed.MatchString(typed) {
		if tag := (&yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}).ShortTag(); tag != "!!null" {
			n.Tag = tag
		}
	}
}

// parts splits a text that starts at a line into what was typed and the values, which are data.
func (f *Filler) parts(text, key string, line int) (parts []expr.Part) {
	done := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		parts = append(parts, expr.Part{Text: text[done:at[0]]})
		done = at[1]
		switch typed := text[at[0]:at[1]]; typed {
		case "$${":
			parts = append(parts, expr.Part{Text: "${"})
		case "${{":
			parts = append(parts, expr.Part{Text: typed})
		default:
			value, err := f.value(typed)
			if err != nil {
				f.fail(typed, key, line, err)
			}
			parts = append(parts, expr.Part{Text: value, IsData: true})
		}
	}
	return append(parts, expr.Part{Text: text[done:]})
}

// maxFaults bounds the search for the lines of faults in a file of noise.
const maxFaults = 50

// fail reports a placeholder at the first line that holds it, from that of its node on.
func (f *Filler) fail(typed, key string, line int, err error) {
	if len(f.report.Problems) > maxFaults && f.report.Failed() {
		return
	}
	for i := max(line-1, 0); i < len(f.lines); i++ {
		if strings.Contains(strings.ReplaceAll(f.lines[i], "$${", ""), typed) {
			line = i + 1
			break
		}
	}
	f.report.Errorf(line, key, "%v", err)
}

// value returns what a placeholder stands for. As in a shell, its own default also takes the place of an empty value.
func (f *Filler) value(typed string) (string, error) {
	m := wellFormed.FindStringSubmatch(typed)
	shown := textx.Excerpt(typed, 60)
	escape := fmt.Sprintf("; to keep it as it is, as for a shell, write $%s", shown)
	if m == nil || strings.Contains(m[3], "${") {
		return "", fmt.Errorf("%s is neither ${name} nor ${name:=default}%s", shown, escape)
	}
	name, hasDefault := m[1], m[2] != ""
	declared, ok := f.values.declared[name]
	if !ok {
		return "", fmt.Errorf("${%s} is not declared in %s%s", name, FileName, strings.TrimSuffix(f.values.suggest(name), "?")+escape)
	}
	value, known := f.values.known[name]
	if !known && !hasDefault {
		about := ""
		if declared.Description != "" {
			about = " (" + strings.TrimSuffix(strings.TrimSpace(declared.Description), ".") + ")"
		}
		return "", fmt.Errorf("${%s}%s has no value; give it with --set %[1]s=VALUE, or in the Source's values", name, about)
	}
	f.size += len(value)
	if f.size > node.MaxBytes {
		return "", fmt.Errorf("the values in this file add up to more than the limit of %d MiB", node.MaxBytes>>20)
	}
	return cmp.Or(value, m[3]), nil
}

// join returns the text of the parts. A value inside a string of an expression, which may stand between {{ and }}, stays in it.
func join(parts []expr.Part, isExpression bool) string {
	var b strings.Builder
	var quote byte
	inCode := isExpression
	for _, part := range parts {
		text := part.Text
		if part.IsData && (quote == '"' || quote == '\'') {
			text = strings.NewReplacer(`\`, `\\`, "\n", `\n`, string(quote), `\`+string(quote)).Replace(text)
		}
		b.WriteString(text)
		for i := 0; i < len(text) && !part.IsData; i++ {
			switch c := text[i]; {
			case !inCode:
				inCode = strings.HasPrefix(text[i:], "{{")
			case quote != 0 && c == '\\':
				i++
			case quote != 0 && c == quote:
				quote = 0
			case quote != 0:
			case c == '"' || c == '\'' || c == '`':
				quote = c
			case strings.HasPrefix(text[i:], "}}"):
				inCode = isExpression
			}
		}
	}
	return b.String()
}
