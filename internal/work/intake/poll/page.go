package poll

import (
	"fmt"
	"strings"

	"golang.org/x/net/html"

	"leather/internal/base/htmltext"
)

// page is the payload of a changed page. Its hide is the text alone.
type page struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// readPage adds an item if the visible text differs from the last poll's. The
// item has no key, so a return to an earlier text counts as well.
func (b *Batch) readPage(doc replyText, link, previousHash string) error {
	p := page{Text: strings.ReplaceAll(doc.text, "\r\n", "\n")}
	if doc.isHTML() {
		root, err := html.Parse(strings.NewReader(doc.text))
		if err != nil {
			return fmt.Errorf("read the page: %w", err)
		}
		p = page{Title: htmltext.Title(root), Text: htmltext.Visible(root)}
	}
	b.Validators.PageHash = digest(p.Text)
	if b.Validators.PageHash == previousHash {
		return nil
	}
	payload, err := encode(p)
	details := map[string]string{"title": p.Title, "link": link}
	b.Items = []Item{{Payload: payload, Content: []byte(p.Text), MediaType: "text/plain", Details: details}}
	return err
}
