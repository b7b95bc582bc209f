package poll

import (
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"leather/internal/base/httpx"
)

// linkBase is the address that a feed's relative links start from. The zero value leaves them as they are.
type linkBase struct{ address *url.URL }

// newLinkBase leaves out the credentials and the query of an address.
func newLinkBase(address string) linkBase {
	u, ok := httpx.ParseURL(address)
	if !ok {
		return linkBase{}
	}
	u.User, u.RawQuery = nil, ""
	return linkBase{u}
}

func (b linkBase) orElse(address string) linkBase {
	if b.address != nil {
		return b
	}
	return newLinkBase(strings.TrimSpace(address))
}

func (b linkBase) resolve(link string) string {
	link = strings.TrimSpace(link)
	u, err := url.Parse(link)
	if err != nil || link == "" || u.IsAbs() || b.address == nil {
		return link
	}
	return b.address.ResolveReference(u).String()
}

// resolveHTML resolves each href and src in a text, and keeps all else as it was written.
func (b linkBase) resolveHTML(text string) string {
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(text))
	for {
		kind := tokens.Next()
		written := string(tokens.Raw())
		if kind == html.StartTagToken || kind == html.SelfClosingTagToken {
			written = b.resolveTag(tokens.Token(), written)
		}
		out.WriteString(written)
		if kind == html.ErrorToken {
			return out.String()
		}
	}
}

func (b linkBase) resolveTag(tag html.Token, written string) string {
	for i, a := range tag.Attr {
		if a.Key != "href" && a.Key != "src" || strings.HasPrefix(a.Val, "#") {
			continue
		}
		tag.Attr[i].Val = b.resolve(a.Val)
		if tag.Attr[i].Val != a.Val {
			written = tag.String()
		}
	}
	return written
}
