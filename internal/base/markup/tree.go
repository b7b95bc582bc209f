package markup

import (
	"errors"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// MaxTreeBytes is the longest source that [Tree] reads.
const MaxTreeBytes = 256 << 10

const (
	maxDepth = 40
	// maxCells bounds what tables can grow to, as the parser fills each row up to the width of its header.
	maxCells = 200_000
	// maxRescans bounds the bytes that the parser reads again, which it may do from each mark to the end of its paragraph.
	maxRescans = 200_000_000
)

// ErrTooComplex says that a source would take too much time or memory to read as Markdown.
var ErrTooComplex = errors.New("the text is too long or too intricate to read as Markdown")

// Node is a part of a document. None of its fields is markup, and URL is as the source has it, so it may have any scheme.
type Node struct {
	// Tag is the name that HTML has for such a part. Without one, the node is its Text.
	Tag  string `json:"tag,omitempty"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
	// Language is that of a listing, Align that of a cell, and Number that of an item in an ordered list.
	Language string `json:"language,omitempty"`
	Align    string `json:"align,omitempty"`
	Number   *int   `json:"number,omitempty"`
	Children []Node `json:"children,omitempty"`
}

// Tree reads Markdown for a page to show. HTML in it stays text, and every line break is kept.
func Tree(source string) ([]Node, error) {
	if len(source) > MaxTreeBytes {
		return nil, ErrTooComplex
	}
	source = strings.ToValidUTF8(strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n"), "\uFFFD")
	if isCostly(source) {
		return nil, ErrTooComplex
	}
	r := reader{source: []byte(source)}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	document := parser.Parse(text.NewReader(r.source))
	if isDeeper(document, maxDepth) {
		return nil, ErrTooComplex
	}
	return r.nodes(document), nil
}

// isCostly judges a source by its runs of lines that are not blank, as no paragraph or table goes beyond one.
func isCostly(source string) bool {
	var cells, rescans int64
	for run := range strings.SplitSeq(source, "\n\n") {
		var marks, columns int64
		for line := range strings.Lines(run) {
			columns = max(columns, int64(strings.Count(line, "|")))
			cells += columns
			for _, mark := range []string{"[", "<", ">", "*", "_", "~", "`", "\t", "- ", "+ ", ". ", ") "} {
				marks += int64(strings.Count(line, mark))
			}
		}
		rescans += marks * int64(len(run))
	}
	return cells > maxCells || rescans > maxRescans
}

func isDeeper(node ast.Node, levels int) bool {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if levels == 0 || isDeeper(child, levels-1) {
			return true
		}
	}
	return false
}

func (r *reader) nodes(parent ast.Node) []Node {
	nodes := []Node{}
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if mark := r.operator(child); mark != "" {
			nodes = append(nodes, Node{Text: mark}, Node{Tag: "span", Children: r.nodes(child)}, Node{Text: mark})
		} else {
			nodes = append(nodes, r.node(child))
		}
	}
	return nodes
}

var tags = map[ast.NodeKind]string{
	ast.KindParagraph: "p", ast.KindTextBlock: "span", ast.KindBlockquote: "blockquote", ast.KindThematicBreak: "hr",
	ast.KindListItem: "li", ast.KindCodeSpan: "code", gfm.KindStrikethrough: "del",
	gfm.KindTable: "table", gfm.KindTableHeader: "tr", gfm.KindTableRow: "tr",
}

func (r *reader) node(node ast.Node) Node {
	n := Node{Tag: tags[node.Kind()], Children: r.nodes(node)}
	switch node := node.(type) {
	case *ast.Text:
		n.Text = r.words(node)
	case *ast.String:
		n.Text = string(node.Value)
	case *ast.RawHTML:
		n.Text = string(node.Segments.Value(r.source))
	case *gfm.TaskCheckBox:
		n.Text = "☐ "
		if node.IsChecked {
			n.Text = "☑ "
		}
	case *ast.Emphasis:
		n.Tag = []string{"em", "strong"}[node.Level-1]
	case *ast.Heading:
		n.Tag = []string{"h1", "h2", "h3", "h4", "h5", "h6"}[node.Level-1]
	case *ast.AutoLink:
		n.Tag, n.URL, n.Text = "a", string(node.URL(r.source)), string(node.Label(r.source))
	case *ast.Link:
		n.Tag, n.URL = "a", unescape(node.Destination)
	case *ast.Image:
		n.Tag, n.URL = "img", unescape(node.Destination)
	case *ast.List:
		n.Tag = "ul"
		if node.IsOrdered() {
			n.Tag = "ol"
			r.number(node, n.Children)
		}
	case *gfm.TableCell:
		n.Tag, n.Align = "td", node.Alignment.String()
		if node.Parent().Kind() == gfm.KindTableHeader {
			n.Tag = "th"
		}
	case *ast.FencedCodeBlock:
		n.Tag, n.Language, n.Text = "pre", string(node.Language(r.source)), r.lines(node)
	default:
		if n.Tag == "" && node.Type() == ast.TypeBlock {
			n.Tag, n.Text = "pre", r.lines(node)
		}
	}
	return n
}

func (r *reader) number(list *ast.List, items []Node) {
	item := list.FirstChild()
	for i := range items {
		number := r.numberOf(item, list.Start, list.Start+i)
		items[i].Number = &number
		item = item.NextSibling()
	}
}
