package document

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"leather/internal/base/htmltext"
)

// maxTextBytes is the most text that a file may unpack to.
const maxTextBytes = 50 << 20

// readHTML takes a page's main text, with its links.
func (d *Document) readHTML(f File) error {
	if f.charset() == "" && !utf8.Valid(f.Content) {
		// A page may name its encoding itself. If it does not, this is what a browser would take.
		_, name, _ := charset.DetermineEncoding(f.Content, "")
		f.MediaType = typeHTML + "; charset=" + name
	}
	source, err := d.decode(f)
	if err != nil {
		return err
	}
	page, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return f.errorf(TooLarge, "is a web page that cannot be read: %v", err)
	}
	base, err := url.Parse(f.URL)
	if err != nil {
		base = new(url.URL)
	}
	d.Text += htmltext.Markdown(page, base, maxTextBytes)
	return nil
}
