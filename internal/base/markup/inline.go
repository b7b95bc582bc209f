package markup

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// maxURLBytes leaves room in a message for the text of a link. A longer address is shown as text.
const maxURLBytes = 500

// linkSchemes leaves out those with which a link acts in a service, such as tg://user, which is a mention.
var linkSchemes = []string{"http", "https", "mailto"}

// spans returns the text within a node, starting from a style.
func (r *reader) spans(parent ast.Node, style Span) (spans []Span) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		for _, s := range r.inline(child, style) {
			last := len(spans) - 1
			if last >= 0 && spans[last].with("") == s.with("") {
				spans[last].Text += s.Text
			} else if s.Text != "" {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func (r *reader) inline(node ast.Node, style Span) []Span {
	if mark := r.operator(node); mark != "" {
		return slices.Concat([]Span{style.with(mark)}, r.spans(node, style), []Span{style.with(mark)})
	}
	switch node := node.(type) {
	case *ast.Text:
		return []Span{style.with(r.words(node))}
	case *ast.RawHTML:
		return []Span{style.with(string(node.Segments.Value(r.source)))}
	case *ast.AutoLink:
		return []Span{style.with(string(node.Label(r.source)))}
	case *ast.Link:
		return r.link(node, unescape(node.Destination), style)
	case *ast.Image:
		return r.link(node, unescape(node.Destination), style)
	case *ast.CodeSpan:
		style.Code = true
	case *gfm.Strikethrough:
		style.Strike = true
	case *ast.Emphasis:
		style.Italic = style.Italic || node.Level == 1
		style.Bold = style.Bold || node.Level == 2
	}
	return r.spans(node, style)
}

func (r *reader) words(node *ast.Text) string {
	words := node.Value(r.source)
	switch {
	case node.IsRaw():
		return string(words)
	case node.SoftLineBreak() || node.HardLineBreak():
		return unescape(words) + "\n"
	}
	return unescape(words)
}

func unescape(text []byte) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(text))))
}

// operator returns the marks of an emphasis that begins within a word, or "". They are kept, so that 2*3*4 is not shown as 234.
func (r *reader) operator(node ast.Node) string {
	before, ok := node.PreviousSibling().(*ast.Text)
	if !ok || before.Segment.IsEmpty() || before.SoftLineBreak() || before.HardLineBreak() {
		return ""
	}
	last, rest := r.source[before.Segment.Stop-1], r.source[before.Segment.Stop:]
	if !util.IsAlphaNumeric(last) && last != ')' {
		return ""
	}
	switch node := node.(type) {
	case *ast.Emphasis:
		return string(rest[:node.Level])
	case *gfm.Strikethrough:
		return strings.Repeat("~", len(rest)-len(bytes.TrimLeft(rest, "~")))
	}
	return ""
}

func (r *reader) link(node ast.Node, address string, style Span) []Span {
	u, err := url.Parse(address)
	if err == nil && slices.Contains(linkSchemes, u.Scheme) && len(address) <= maxURLBytes {
		style.URL = address
	}
	label := r.spans(node, style)
	switch {
	case (Block{Spans: label}).isBlank():
		return []Span{style.with(address)}
	case style.URL != address:
		return append(label, style.with(" ("+address+")"))
	}
	return label
}
