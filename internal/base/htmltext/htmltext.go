// Package htmltext turns a parsed HTML page into text.
package htmltext

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// style says which elements a rendering leaves out, and which of them start a line or a paragraph.
type style struct{ skipped, lines, paragraphs []string }

var (
	visibleStyle = style{
		skipped: strings.Fields("head script style template noscript iframe svg"),
		lines: strings.Fields(`address article aside blockquote br caption dd details div dt figcaption footer
			form h1 h2 h3 h4 h5 h6 header hr li main nav option p pre section summary tr`),
	}
	markdownStyle = style{
		skipped:    strings.Fields("head script style noscript template svg iframe canvas nav footer aside select button dialog"),
		lines:      strings.Fields("div br li tr dt dd header main form caption figcaption summary"),
		paragraphs: strings.Fields("p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl figure hr section article"),
	}
)

// breaksAround returns how many line ends set an element apart.
func (s style) breaksAround(tag string) int {
	switch {
	case slices.Contains(s.paragraphs, tag):
		return 2
	case slices.Contains(s.lines, tag):
		return 1
	}
	return 0
}

// Visible returns all the text that a page shows, with a line for each block and no markup.
// Callers store its hash, so a change to the rendering makes every page look changed.
func Visible(doc *html.Node) string {
	r := &renderer{style: visibleStyle}
	r.render(doc)
	return r.text.String()
}

// Markdown returns a page's title and main text, without its navigation. Links are resolved against base.
// It stops soon after maxBytes, since a page whose links repeat a long address can grow without bound.
func Markdown(doc *html.Node, base *url.URL, maxBytes int) string {
	r := &renderer{style: markdownStyle, markdown: true, base: base, maxBytes: maxBytes}
	if title := Title(doc); title != "" {
		r.write("Title: " + title)
		r.lineBreak(2)
	}
	if main := Find(doc, isElement("main")); main != nil && Inline(main) != "" {
		doc = main
	}
	r.render(doc)
	return r.text.String()
}

// Letter is [Markdown] for the body of a mail, which has no navigation, and whose footer may say where to pay.
func Letter(doc *html.Node, maxBytes int) string {
	whole := markdownStyle
	whole.skipped = visibleStyle.skipped
	r := &renderer{style: whole, markdown: true, base: new(url.URL), maxBytes: maxBytes}
	r.render(doc)
	return r.text.String()
}

// Title returns a page's title, or "".
func Title(doc *html.Node) string {
	title := Find(doc, isElement("title"))
	if title == nil {
		return ""
	}
	return Inline(title)
}

// Inline returns the text under a node, on one line.
func Inline(under *html.Node) string { return strings.Join(strings.Fields(rawText(under)), " ") }

// Attribute returns an attribute of an element, and whether it has it.
func Attribute(n *html.Node, key string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val, true
		}
	}
	return "", false
}

// Find returns the first wanted node under another, or nil.
func Find(under *html.Node, wanted func(*html.Node) bool) *html.Node {
	for n := range under.Descendants() {
		if wanted(n) {
			return n
		}
	}
	return nil
}

func isElement(tag string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && n.Namespace == "" && n.Data == tag }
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
