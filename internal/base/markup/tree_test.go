package markup_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"leather/internal/base/markup"
)

// sketch writes nodes as tag[attribute](content).
func sketch(nodes []markup.Node) string {
	var out strings.Builder
	for _, n := range nodes {
		content, attribute := n.Text+sketch(n.Children), n.URL+n.Language+n.Align
		if n.Number != nil {
			attribute = fmt.Sprint(*n.Number)
		}
		switch {
		case n.Tag == "" || n.Tag == "span":
			out.WriteString(content)
		case attribute == "":
			fmt.Fprintf(&out, "%s(%s)", n.Tag, content)
		default:
			fmt.Fprintf(&out, "%s[%s](%s)", n.Tag, attribute, content)
		}
	}
	return out.String()
}

func TestTreeLosesNoText(t *testing.T) {
	for source, want := range map[string]string{
		"\ufeff# A\r\none\r\n**two** &amp; `a&amp;b`": "h1(A)p(one\nstrong(two) & code(a&amp;b))",
		"|a|b|\n|:-|-:|\n|1|~~2~~|":                   "table(tr(th[left](a)th[right](b))tr(td[left](1)td[right](del(2))))",
		"```go\nif a < b {\n```":                      "pre[go](if a < b {)",
		"<script>\nx()\n</script>\n\na <b>c</b>":      "pre(<script>\nx()\n</script>)p(a <b>c</b>)",
		"2*3*4":                                       "p(2*3*4)",
		"1998. a\n2004. b":                            "ol(li[1998](a)li[2004](b))",
		"- [x] a\n- [ ] b":                            "ul(li(☑ a)li(☐ b))",
		"![a](b.png) https://example.com/x":           "p(img[b.png](a) a[https://example.com/x](https://example.com/x))",
		"[unused]: https://example.com":               "pre([unused]: https://example.com)",
	} {
		tree, err := markup.Tree(source)
		if got := sketch(tree); err != nil || got != want {
			t.Errorf("%q: %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestTreeRefusesWhatWouldCostTooMuch(t *testing.T) {
	for name, source := range map[string]string{
		"long":       strings.Repeat("a\n\n", markup.MaxTreeBytes),
		"deep":       strings.Repeat(">", 100) + "a",
		"wide table": strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + strings.Repeat("\na", 1000),
		"open links": strings.Repeat("[a](", 50_000),
		"open lists": strings.Repeat("-\t", 50_000) + "a",
	} {
		if _, err := markup.Tree(source); !errors.Is(err, markup.ErrTooComplex) {
			t.Errorf("%s: %v", name, err)
		}
	}
	report := strings.Repeat("## Part\n\nSome **bold** words.\n\n|a|b|\n|-|-|\n"+strings.Repeat("|`1`|[2](x)|\n", 100)+"\n", 150)
	if _, err := markup.Tree(report); err != nil {
		t.Errorf("a long report: %v", err)
	}
}
