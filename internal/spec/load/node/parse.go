package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"leather/internal/base/textx"
)

// The limits on one file.
const (
	MaxBytes      = 4 << 20
	MaxDepth      = 64
	maxAliasNodes = 100_000
)

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text decodes a file as editors save it to UTF-8 with plain newlines. After
// an error, the text is still good for telling whose file it is.
func Text(data []byte, r *Report) string {
	text := newlines.Replace(string(textx.Decode(data)))
	switch nul := strings.IndexByte(text, 0); {
	case len(data) > MaxBytes:
		r.Errorf(0, "", "the file is larger than the limit of 4 MiB")
	case nul >= 0:
		r.Errorf(lineAt(text, nul), "", "this line holds a NUL byte; save the file as UTF-8 text")
	case !utf8.ValidString(text):
		r.Errorf(lineAt(text, strings.IndexRune(text, utf8.RuneError)), "", "this is not UTF-8 text; save the file as UTF-8")
	}
	return text
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }

// Parse returns the documents of text that are not empty, with aliases and
// merge keys expanded. A repeated key is an error or, if lenient, a warning;
// its last value is kept.
func Parse(text string, lenient bool, r *Report) []*yaml.Node {
	if json.Valid([]byte(text)) {
		text = jsonEscape.ReplaceAllStringFunc(text, yamlEscape)
	}
	var docs []*yaml.Node
	e := expander{report: r, lenient: lenient}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); err != nil {
			if !errors.Is(err, io.EOF) {
				syntaxError(text, err, r)
			}
			return docs
		}
		root := e.expand(doc.Content[0], 0, 0)
		if e.stopped {
			return docs
		}
		if !IsNull(root) {
			docs = append(docs, root)
		}
	}
}

// CheckJSON reports text that is not JSON, which YAML might read as something else.
func CheckJSON(text string, r *Report) {
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		r.Errorf(lineAt(text, int(fault.Offset)-1), "", "not valid JSON: %v", fault)
	}
}

var jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]\w\w\\u\w{4}|\\.|[\x7f-\x9f\x{2028}\x{2029}\x{fffe}\x{ffff}]`)

// yamlEscape respells the two escapes that JSON has and the YAML parser lacks,
// and escapes the characters that only JSON takes as they are.
func yamlEscape(escape string) string {
	if escape[0] != '\\' {
		return fmt.Sprintf(`\u%04x`, []rune(escape)[0])
	}
	var text string
	if len(escape) == 2 && escape != `\/` || json.Unmarshal([]byte(`"`+escape+`"`), &text) != nil {
		return escape
	}
	return text
}

var (
	errorLine     = regexp.MustCompile(`^line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	control       = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f]`)
	noBreakSpace  = regexp.MustCompile(`(?m)^[ -]*([\w.-]+:)?\x{a0}`)
	valueInFlow   = regexp.MustCompile(`[\[{,:]\s*[^\s"']*\$\{`)
	needsQuotes   = regexp.MustCompile(`^[\s-]*[\w.-]+:\s+([*@%` + "`" + `]|\{\{|[^"'\[{].*: )`)
)

func syntaxError(text string, err error, r *Report) {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if m := errorLine.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = message[len(m[0]):]
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	// The parser counts from 0 where its scanner counts from 1.
	if strings.HasPrefix(message, "did not find expected ','") && errorLine.MatchString(strings.TrimPrefix(err.Error(), "yaml: ")) {
		line++
	}
	if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		// The name is left out, as it may be the rest of a secret.
		message = "an alias names no anchor"
		line = lineAt(text, strings.Index(text, "*"+m[1]))
	} else if at := control.FindStringIndex(text); at != nil && strings.Contains(message, "control characters") {
		line = lineAt(text, at[0])
	}
	line = max(1, min(line, len(lines)))
	switch pasted := noBreakSpace.FindStringIndex(text); {
	case strings.HasPrefix(lines[line-1], "```"):
		message += "; remove the Markdown fence"
	case needsQuotes.MatchString(lines[line-1]), valueInFlow.MatchString(lines[line-1]):
		message += "; put the value in quotes"
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		message += "; indent with spaces, not tabs"
	case pasted != nil:
		message += fmt.Sprintf("; line %d has a no-break space where a plain one belongs", lineAt(text, pasted[0]))
	}
	r.Errorf(line, "", "not valid YAML: %s", message)
}

// expander copies a document so that no node is shared.
type expander struct {
	report       *Report
	lenient      bool
	nodes, bytes int // made by aliases
	stopped      bool
}

// expand takes the line of the outermost alias that led to n, or 0.
func (e *expander) expand(n *yaml.Node, depth, aliasLine int) *yaml.Node {
	if aliasLine > 0 {
		e.nodes++
		e.bytes += len(n.Value)
	}
	switch {
	case e.stopped:
	case depth > MaxDepth:
		e.report.Errorf(n.Line, "", "values are nested deeper than the limit of %d levels", MaxDepth)
		e.stopped = true
	case e.nodes > maxAliasNodes || e.bytes > MaxBytes:
		e.report.Errorf(aliasLine, "", "aliases expand past the limit of %d values or 4 MiB", maxAliasNodes)
		e.stopped = true
	}
	if e.stopped {
		return &yaml.Node{}
	}
	if n.Kind == yaml.AliasNode {
		if aliasLine == 0 {
			aliasLine = n.Line
		}
		return e.expand(n.Alias, depth, aliasLine)
	}
	if name, ok := placeholder(n); ok {
		return Scalar("{{"+name+"}}", n.Line)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	for _, child := range n.Content {
		out.Content = append(out.Content, e.expand(child, depth+1, aliasLine))
	}
	if n.Kind == yaml.MappingNode && !e.stopped {
		e.merge(out)
	}
	return out
}

// placeholder recognises an unquoted {{name}}, which YAML reads as a map whose key is a map.
func placeholder(n *yaml.Node) (string, bool) {
	lone := func(m *yaml.Node) bool { return IsMap(m) && len(m.Content) == 2 && IsNull(m.Content[1]) }
	if lone(n) && lone(n.Content[0]) {
		return n.Content[0].Content[0].Value, true
	}
	return "", false
}

// merge resolves the merge keys and repeated keys of m.
func (e *expander) merge(m *yaml.Node) {
	var own, merged []*yaml.Node
	index := map[string]int{}
	for key, value := range Pairs(m) {
		i, repeated := index[key.Value]
		switch {
		case key.Tag == "!!merge":
			for _, source := range Items(value) {
				if !IsMap(source) {
					e.report.Errorf(key.Line, key.Value, "must be a map, or a list of maps")
					continue
				}
				merged = append(merged, source.Content...)
			}
		case !repeated:
			index[key.Value] = len(own)
			own = append(own, key, value)
		case e.lenient:
			e.report.Warnf(key.Line, key.Value, "is also set on line %d; the last value is used", own[i].Line)
			own[i], own[i+1] = key, value
		default:
			e.report.Errorf(key.Line, key.Value, "is also set on line %d; is a --- line missing?", own[i].Line)
		}
	}
	for i := 0; i < len(merged); i += 2 {
		if _, set := index[merged[i].Value]; !set {
			index[merged[i].Value] = len(own)
			own = append(own, merged[i], merged[i+1])
		}
	}
	m.Content = own
}
