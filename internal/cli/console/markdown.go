package console

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"leather/internal/base/markup"
)

// The styles besides colours, as ANSI parameters.
const (
	bold      = "1"
	italic    = "3"
	underline = "4"
	struck    = "9"
)

// Markdown lays out a model's text for a terminal. The only escape sequences in the result are its own styles.
type Markdown struct {
	Columns int
	// Without Color there are no styles, and the marks that stand for them are kept.
	Color bool
	// Label, if set, heads the text.
	Label string
}

// Render returns whole lines, each after a margin.
func (m Markdown) Render(source, margin string) string {
	m.Columns -= len(margin)
	return joinLines(hang(m.lines(source), span{text: margin}, span{text: margin}))
}

// jsonStart matches the start of an object or an array, which may still be arriving. Reading it as Markdown would change it.
var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*["{\[])`)

func (m Markdown) lines(source string) []line {
	var lines []line
	nodes, err := markup.Tree(source)
	asWritten := err != nil || len(nodes) == 0 || jsonStart.MatchString(source)
	switch {
	case m.Label == "":
	case !asWritten && nodes[0].Tag == "p":
		nodes[0].Children = append([]markup.Node{{Text: m.Label + ": "}}, nodes[0].Children...)
	default:
		lines = []line{{{text: OneLine(m.Label) + ":"}}}
	}
	if asWritten {
		return append(lines, line{{text: Plain(strings.TrimRight(source, "\r\n"))}}.split("\n")...)
	}
	return append(lines, m.blocks(nodes, m.Columns, false)...)
}

// style returns a style, if there are any.
func (m Markdown) style(style string) string {
	if !m.Color {
		return ""
	}
	return style
}

// blocks leaves a blank line between blocks, unless they are to be tight.
func (m Markdown) blocks(nodes []markup.Node, columns int, tight bool) (lines []line) {
	for i, node := range nodes {
		if i > 0 && (!tight || node.Tag == "p") {
			lines = append(lines, nil)
		}
		lines = append(lines, m.block(node, max(columns, narrowest))...)
	}
	return lines
}

func (m Markdown) block(node markup.Node, columns int) []line {
	switch node.Tag {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		return m.heading(node).wrap(columns)
	case "hr":
		return []line{{{strings.Repeat("─", min(columns, 40)), m.style(dim)}}}
	case "blockquote":
		bar := span{"│ ", m.style(dim)}
		return hang(m.blocks(node.Children, columns-Cells(bar.text), false), bar, bar)
	case "ul", "ol":
		return m.list(node, columns)
	case "table":
		return m.table(node, columns)
	case "pre":
		// Code is not wrapped, so that it can be copied.
		code := line{{Plain(node.Text), m.style(cyan)}}.split("\n")
		if m.Color {
			return code
		}
		return hang(code, span{text: "    "}, span{text: "    "})
	}
	return m.inline(nil, node.Children, "").wrap(columns)
}

func (m Markdown) heading(node markup.Node) line {
	level := int(node.Tag[1] - '0')
	switch {
	case !m.Color:
		return m.inline(line{{text: strings.Repeat("#", level) + " "}}, node.Children, "")
	case level <= 2:
		return m.inline(nil, node.Children, bold+";"+underline)
	}
	return m.inline(nil, node.Children, bold)
}

func (m Markdown) list(list markup.Node, columns int) (lines []line) {
	for _, item := range list.Children {
		marker := "• "
		if item.Number != nil {
			marker = fmt.Sprintf("%d. ", *item.Number)
		}
		body := m.blocks(item.Children, columns-Cells(marker), true)
		if len(body) == 0 {
			body = []line{nil} // An empty item is its marker alone, as in the answer "42."
		}
		lines = append(lines, hang(body, span{text: marker}, span{text: strings.Repeat(" ", Cells(marker))})...)
	}
	return lines
}

// emphases gives the style of each tag, and the mark that stands for it.
var emphases = map[string]struct{ style, mark string }{
	"strong": {bold, "**"}, "em": {italic, "*"}, "del": {struck, "~~"}, "code": {cyan, "`"},
}

// inline appends the text of nodes to a line. It is made safe after parsing, as an entity can spell a control character.
func (m Markdown) inline(to line, nodes []markup.Node, style string) line {
	for _, node := range nodes {
		emphasis, emphasized := emphases[node.Tag]
		switch {
		case emphasized && m.Color:
			to = m.inline(to, node.Children, strings.TrimPrefix(style+";"+emphasis.style, ";"))
		case emphasized:
			to = m.inline(to.add(emphasis.mark, style), node.Children, style).add(emphasis.mark, style)
		case node.Tag == "a", node.Tag == "img":
			to = m.link(to, node, style)
		default:
			to = to.add(strings.ReplaceAll(Plain(node.Text), "\t", " "), style)
			to = m.inline(to, node.Children, style)
		}
	}
	return to
}

// link shows the address too, so that a label cannot hide where it leads.
func (m Markdown) link(to line, node markup.Node, style string) line {
	address := OneLine(cmp.Or(node.Text, node.URL))
	if len(node.Children) == 0 || len(node.Children) == 1 && node.Children[0].Text == node.URL {
		return to.add(address, style)
	}
	return m.inline(to, node.Children, style).add(" ("+address+")", m.style(dim))
}
