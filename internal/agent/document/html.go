package document

import (
	"bytes"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"leather/internal/base/htmltext"
)

// Source returns the markup of a web page in UTF-8.
func Source(f File) (string, error) { return new(reader).decodeHTML(f) }

func (r *reader) decodeHTML(f File) (string, error) {
	if f.charset() == "" && !utf8.Valid(f.Content) {
		// A page may name its encoding itself. Windows-1252 is also the answer for one that does not.
		if _, name, _ := charset.DetermineEncoding(f.Content, ""); name != "windows-1252" || declaresCharset(f.Content) {
			f.MediaType = typeHTML + "; charset=" + name
		}
	}
	return r.decode(f)
}

func declaresCharset(page []byte) bool {
	return bytes.Contains(bytes.ToLower(page[:min(len(page), 1024)]), []byte("charset"))
}

func (r *reader) parseHTML(f File) (*html.Node, error) {
	source, err := r.decodeHTML(f)
	if err != nil {
		return nil, err
	}
	page, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return nil, f.errorf(TooLarge, "is a web page that cannot be read: %v", err)
	}
	return page, nil
}

// readLetter takes all the text of a mail's body.
func (r *reader) readLetter(f File) error {
	page, err := r.parseHTML(f)
	if err != nil {
		return err
	}
	return r.write(f, htmltext.Letter(page, maxTextBytes))
}

// readHTML takes a page's main text, with its links.
func (r *reader) readHTML(f File) error {
	page, err := r.parseHTML(f)
	if err != nil {
		return err
	}
	base, err := url.Parse(f.URL)
	if err != nil {
		base = new(url.URL)
	}
	return r.write(f, htmltext.Markdown(page, base, maxTextBytes))
}
