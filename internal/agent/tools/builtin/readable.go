package builtin

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

var (
	unread     = strings.Fields("head script style noscript template svg iframe canvas nav footer aside select button dialog")
	paragraphs = strings.Fields("p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl figure hr section article")
	rows       = strings.Fields("div br li tr dt dd header main form caption figcaption summary")
)

// readable returns a page's title and main text, with headings, lists and links as in Markdown.
func readable(doc *html.Node, address *url.URL) string {
	p := &prose{base: address}
	if title := find(doc, named("title")); title != nil && plain(title) != "" {
		p.write("Title: " + plain(title))
		p.pause(2)
	}
	if main := find(doc, named("main")); main != nil && plain(main) != "" {
		doc = main
	}
	p.node(doc)
	return p.text.String()
}

// prose is text being put together. White space is owed, and paid only before the next word.
type prose struct {
	base   *url.URL
	text   strings.Builder
	breaks int
	space  bool
	marker string
}

func (p *prose) pause(breaks int) { p.breaks = max(p.breaks, breaks) }

func (p *prose) write(word string) {
	switch {
	case p.text.Len() == 0:
	case p.breaks > 0:
		p.text.WriteString(strings.Repeat("\n", p.breaks))
	case p.space:
		p.text.WriteByte(' ')
	}
	p.text.WriteString(p.marker + word)
	p.breaks, p.space, p.marker = 0, false, ""
}

func (p *prose) words(text string) {
	p.space = p.space || strings.TrimLeftFunc(text, unicode.IsSpace) != text
	if joined := strings.Join(strings.Fields(text), " "); joined != "" {
		p.write(joined)
		p.space = strings.TrimRightFunc(text, unicode.IsSpace) != text
	}
}

func (p *prose) node(n *html.Node) {
	if n.Type == html.TextNode {
		p.words(n.Data)
		return
	}
	_, hidden := attribute(n, "hidden")
	// Twice the limit is enough to be cut, however many links repeat a long address.
	if hidden || slices.Contains(unread, n.Data) || p.text.Len() > 2*maxTextBytes {
		return
	}
	breaks := 0
	if slices.Contains(paragraphs, n.Data) {
		breaks = 2
	} else if slices.Contains(rows, n.Data) {
		breaks = 1
	}
	p.pause(breaks)
	defer p.pause(breaks)
	switch n.Data {
	case "pre":
		p.write("```\n" + strings.TrimRight(rawText(n), "\n") + "\n```")
		return
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.marker = strings.Repeat("#", int(n.Data[1]-'0')) + " "
	case "li":
		p.marker = "- "
	case "td", "th":
		if p.breaks == 0 {
			p.words(" | ")
		}
	}
	before := p.text.Len()
	for child := range n.ChildNodes() {
		p.node(child)
	}
	if breaks > 0 {
		p.marker = ""
	}
	if href, _ := attribute(n, "href"); n.Data == "a" && p.text.Len() > before && href != "" && href[0] != '#' {
		if target, err := p.base.Parse(href); err == nil && strings.HasPrefix(target.Scheme, "http") {
			p.text.WriteString(" (" + target.String() + ")")
		}
	}
}

func attribute(n *html.Node, key string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val, true
		}
	}
	return "", false
}

func named(tag string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && n.Namespace == "" && n.Data == tag }
}

func classed(class string) func(*html.Node) bool {
	return func(n *html.Node) bool {
		classes, _ := attribute(n, "class")
		return slices.Contains(strings.Fields(classes), class)
	}
}

func find(under *html.Node, wanted func(*html.Node) bool) *html.Node {
	for n := range under.Descendants() {
		if wanted(n) {
			return n
		}
	}
	return nil
}

func rawText(under *html.Node) string {
	var text strings.Builder
	for n := range under.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		} else if n.Data == "br" {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// plain returns the text under a node, on one line.
func plain(under *html.Node) string { return strings.Join(strings.Fields(rawText(under)), " ") }
