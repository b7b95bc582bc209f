package htmltext

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// renderer walks a page and writes its text.
type renderer struct {
	style    style
	markdown bool
	base     *url.URL
	// maxBytes is off at 0.
	maxBytes int

	text strings.Builder
	// breaks, space and marker are written before the next word, so that none of them is left at an end or repeated.
	breaks int
	space  bool
	marker string
	// preDepth counts the pre elements around the current node, inside which line ends are kept.
	preDepth int
}

func (r *renderer) render(n *html.Node) {
	if n.Type == html.TextNode {
		r.textNode(n.Data)
		return
	}
	_, hidden := Attribute(n, "hidden")
	full := r.maxBytes > 0 && r.text.Len() > r.maxBytes
	if hidden || full || slices.Contains(r.style.skipped, n.Data) {
		return
	}
	breaks := r.style.breaksAround(n.Data)
	r.lineBreak(breaks)
	if r.markdown {
		r.markdownElement(n)
	} else {
		r.plainElement(n)
	}
	if breaks > 0 {
		r.marker = ""
	}
	r.lineBreak(breaks)
}

func (r *renderer) children(n *html.Node) {
	for child := range n.ChildNodes() {
		r.render(child)
	}
}

func (r *renderer) plainElement(n *html.Node) {
	switch n.Data {
	case "pre":
		r.preDepth++
		r.children(n)
		r.preDepth--
	case "td", "th":
		r.space = true
		r.children(n)
		r.space = true
	default:
		r.children(n)
	}
}

func (r *renderer) markdownElement(n *html.Node) {
	switch n.Data {
	case "pre":
		r.write("```\n" + strings.TrimRight(rawText(n), "\n") + "\n```")
		return
	case "a":
		r.link(n)
		return
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.marker = strings.Repeat("#", int(n.Data[1]-'0')) + " "
	case "li":
		r.marker = "- "
	case "td", "th":
		if r.breaks == 0 {
			r.words(" | ")
		}
	}
	r.children(n)
}

// link writes the text of a link and then its address, if it has text and leads to another web page.
func (r *renderer) link(n *html.Node) {
	before := r.text.Len()
	r.children(n)
	href, _ := Attribute(n, "href")
	if r.text.Len() == before || href == "" || href[0] == '#' {
		return
	}
	if target, err := r.base.Parse(href); err == nil && strings.HasPrefix(target.Scheme, "http") {
		r.text.WriteString(" (" + target.String() + ")")
	}
}

func (r *renderer) textNode(text string) {
	if r.preDepth == 0 {
		r.words(text)
		return
	}
	for line := range strings.Lines(text) {
		r.words(line)
		if strings.HasSuffix(line, "\n") {
			r.lineBreak(1)
		}
	}
}

// words writes text with each run of white space as one space.
func (r *renderer) words(text string) {
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		r.space = true
	}
	if joined := strings.Join(strings.Fields(text), " "); joined != "" {
		r.write(joined)
		r.space = strings.TrimRightFunc(text, unicode.IsSpace) != text
	}
}

func (r *renderer) lineBreak(count int) { r.breaks = max(r.breaks, count) }

func (r *renderer) write(word string) {
	switch {
	case r.text.Len() == 0:
	case r.breaks > 0:
		r.text.WriteString(strings.Repeat("\n", r.breaks))
	case r.space:
		r.text.WriteByte(' ')
	}
	r.text.WriteString(r.marker + word)
	r.breaks = 0
	r.space = false
	r.marker = ""
}
