package htmltext

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestOnePageInBothStyles(t *testing.T) {
	doc, err := html.Parse(strings.NewReader(`<title> A
		page </title><nav>Menu</nav><script>x()</script><h2>Head<b>ing</b></h2><p hidden>no</p>
		<ul><li>One <a href="/b">link</a><li>Two</ul><table><tr><td>a<td>b</table><pre>x  1` + "\n\n y</pre>"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := Visible(doc), "Menu\nHeading\nOne link\nTwo\na b\nx 1\ny"; got != want {
		t.Errorf("the visible text is %q, want %q", got, want)
	}
	want := "Title: A page\n\n## Heading\n\n- One link (https://example.com/b)\n- Two\n\na | b\n\n```\nx  1\n\n y\n```"
	if got := Markdown(doc, &url.URL{Scheme: "https", Host: "example.com"}, 1000); got != want {
		t.Errorf("the Markdown is %q, want %q", got, want)
	}
}
