package poll

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// page is the payload of a changed page. Its hide is the text alone.
type page struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// readPage adds an item if the visible text differs from the last poll's. The
// item has no key, so a return to an earlier text counts as well.
func (b *Batch) readPage(doc document, previousHash string) error {
	p := page{Text: strings.ReplaceAll(doc.text, "\r\n", "\n")}
	if doc.isHTML() {
		root, err := html.Parse(strings.NewReader(doc.text))
		if err != nil {
			return fmt.Errorf("read the page: %w", err)
		}
		p = readHTML(root)
	}
	if b.Validators.PageHash = digest(p.Text); b.Validators.PageHash == previousHash {
		return nil
	}
	payload, err := encode(p)
	b.Items = []Item{{Payload: payload, Content: []byte(p.Text)}}
	return err
}

var (
	unseenElements = strings.Fields("head script style template noscript iframe svg")
	blockElements  = strings.Fields(`address article aside blockquote br caption dd details div dt figcaption footer
		form h1 h2 h3 h4 h5 h6 header hr li main nav option p pre section summary tr`)
)

func readHTML(root *html.Node) (p page) {
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && n.Data == "title" && n.Namespace == "" && n.FirstChild != nil {
			p.Title = oneLine(n.FirstChild.Data)
			break
		}
	}
	var text strings.Builder
	writeVisible(&text, root, false)
	var lines []string
	for line := range strings.Lines(text.String()) {
		if line = oneLine(line); line != "" {
			lines = append(lines, line)
		}
	}
	p.Text = strings.Join(lines, "\n")
	return p
}

func writeVisible(text *strings.Builder, n *html.Node, keepLines bool) {
	var separator string
	switch {
	case n.Type == html.TextNode && keepLines:
		text.WriteString(n.Data)
	case n.Type == html.TextNode:
		text.WriteString(strings.ReplaceAll(n.Data, "\n", " "))
	case slices.Contains(unseenElements, n.Data), slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" }):
		return
	case slices.Contains(blockElements, n.Data):
		separator = "\n"
	case n.Data == "td" || n.Data == "th":
		separator = " "
	}
	text.WriteString(separator)
	for child := range n.ChildNodes() {
		writeVisible(text, child, keepLines || n.Data == "pre")
	}
	text.WriteString(separator)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
