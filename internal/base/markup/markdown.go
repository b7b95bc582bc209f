package markup

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// maxMarkerBytes holds the indent and the nine digits that the number of an item can have.
const maxMarkerBytes = 16

// Markdown reads what a model has written. HTML in it stays text, and an image becomes a link.
// A JSON object or array becomes a listing, since reading it as Markdown would change it.
func Markdown(source string) Text {
	source = strings.ToValidUTF8(strings.ReplaceAll(source, "\r\n", "\n"), "\uFFFD")
	if trimmed := strings.TrimSpace(source); json.Valid([]byte(trimmed)) && strings.ContainsAny(trimmed[:1], "{[") {
		return Text{{Kind: Listing, Language: "json", Spans: []Span{{Text: trimmed}}}}
	}
	r := reader{source: []byte(source)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	r.children(parser.Parse(text.NewReader(r.source)), place{})
	if len(r.text) == 0 {
		return Literal(source)
	}
	return r.text
}

// reader flattens the tree of a document into blocks.
type reader struct {
	source []byte
	text   Text
	// marker is the bullets and numbers that the next block begins with.
	marker string
	// inList says that the last block was part of a list.
	inList bool
}

// place is what a block stands in.
type place struct {
	kind  Kind
	lists int
}

func (r *reader) children(parent ast.Node, at place) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		r.block(child, at)
	}
}

func (r *reader) block(node ast.Node, at place) {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		r.add(at, Block{Kind: at.kind, Spans: r.spans(node, Span{})})
	case *ast.Heading:
		r.add(at, Block{Kind: at.kind, Spans: r.spans(node, Span{Bold: true})})
	case *ast.ThematicBreak:
		r.add(at, Block{Kind: at.kind, Spans: []Span{{Text: "———"}}})
	case *ast.Blockquote:
		at.kind = Quote
		r.children(node, at)
	case *ast.List:
		r.list(node, at)
	case *ast.FencedCodeBlock:
		r.listing(at, string(node.Language(r.source)), r.lines(node))
	case *ast.CodeBlock:
		r.listing(at, "", r.lines(node))
	case *gfm.Table:
		r.listing(at, "", r.table(node))
	default:
		r.add(at, Block{Kind: at.kind, Spans: []Span{{Text: r.lines(node)}}})
	}
}

func (r *reader) add(at place, b Block) {
	if r.marker != "" {
		b.Spans = append([]Span{{Text: r.marker}}, b.Spans...)
	}
	if b.isBlank() {
		return
	}
	b.Tight = r.inList && at.lists > 0
	r.text = append(r.text, b)
	r.marker, r.inList = "", at.lists > 0
}

func (r *reader) list(list *ast.List, at place) {
	indent := strings.Repeat("    ", at.lists)
	at.lists++
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if r.marker == "" {
			r.marker = indent
		}
		if list.IsOrdered() {
			r.marker += fmt.Sprintf("%d%c ", r.numberOf(item, list.Start, number), list.Marker)
		} else {
			r.marker += "• "
		}
		r.children(item, at)
		r.add(at, Block{Kind: at.kind}) // An empty item is its marker alone, as in the answer "42."
		number++
	}
}

// numberOf returns an item's number as it was written, since that may be a year or an id.
// Items that repeat the number of the first are counted.
func (r *reader) numberOf(item ast.Node, first, counted int) int {
	var written int
	from := r.source[min(max(item.Pos(), 0), len(r.source)):]
	_, err := fmt.Sscanf(string(from[:min(len(from), maxMarkerBytes)]), "%d", &written)
	if err != nil || written == first {
		return counted
	}
	return written
}

func (r *reader) listing(at place, language, code string) {
	r.add(at, Block{Kind: at.kind}) // A marker gets a line of its own.
	r.add(at, Block{Kind: Listing, Language: language, Spans: []Span{{Text: code}}})
}

// lines returns a block as it stands in the source.
func (r *reader) lines(node ast.Node) string {
	lines := node.Lines().Value(r.source)
	if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
		lines = append(lines, html.ClosureLine.Value(r.source)...)
	}
	return strings.TrimRight(string(lines), "\n")
}

// table lines the columns up, as no service has tables.
func (r *reader) table(table *gfm.Table) string {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, Block{Spans: r.spans(cell, Span{})}.plain())
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A builder takes everything.
	return strings.TrimRight(aligned.String(), "\n")
}
