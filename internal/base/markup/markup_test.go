package markup

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestMarkdownForTelegram(t *testing.T) {
	for source, want := range map[string]string{
		"# Plan\n**Buy** *oat* ~~cow~~ `milk`":      "<b>Plan</b>\n\n<b>Buy</b> <i>oat</i> <s>cow</s> <code>milk</code>",
		"one\r\ntwo":                                "one\ntwo",
		"- a\n  - b\n- c\n\nend":                    "• a\n    • b\n• c\n\nend",
		"3. a\n4. b":                                "3. a\n4. b",
		"1. a\n1. b":                                "1. a\n2. b",
		"> 12. a\n> 47. b\n>     3) c":              "<blockquote>12. a</blockquote>\n<blockquote>47. b\n3) c</blockquote>",
		"42.":                                       "42. ",
		"> a\n> > b":                                "<blockquote>a</blockquote>\n\n<blockquote>b</blockquote>",
		"```go\nif a < b {\n\t*p = `x`\n}\n```":     "<pre><code class=\"language-go\">if a &lt; b {\n\t*p = `x`\n}</code></pre>",
		"| a | bb |\n|---|---|\n| ccc | **d** |":    "<pre>a    bb\nccc  d</pre>",
		"[**a**](https://example.com/?a=1&b=2)":     `<a href="https://example.com/?a=1&amp;b=2"><b>a</b></a>`,
		"![a chart](https://example.com/c.png)":     `<a href="https://example.com/c.png">a chart</a>`,
		"[you](tg://user?id=1)":                     "you (tg://user?id=1)",
		"a <b>b</b> &amp; \\* <!channel>":           "a &lt;b&gt;b&lt;/b&gt; &amp; * &lt;!channel&gt;",
		"<script>\nx\n</script>":                    "&lt;script&gt;\nx\n&lt;/script&gt;",
		"2*3*4, 2**3**4, 5~9 or 6~8, snake_case_id": "2*3*4, 2**3**4, 5~9 or 6~8, snake_case_id",
		"**open _ [":                                "**open _ [",
		"**`x`**":                                   "<code>x</code>",
		`{"a": "*b* \\"}`:                           `<pre><code class="language-json">{&#34;a&#34;: &#34;*b* \\&#34;}</code></pre>`,
		"#":                                         "#",
	} {
		if got := Markdown(source).TelegramHTML(); got != want {
			t.Errorf("%q:\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestMarkdownForSlack(t *testing.T) {
	got, _ := json.Marshal(Markdown("**a** [b](https://example.com)\n\nc\n```\n*d*\n```").SlackBlock())
	want := `{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[` +
		`{"type":"text","text":"a","style":{"bold":true}},{"type":"text","text":" "},` +
		`{"type":"link","text":"b","url":"https://example.com"},{"type":"text","text":"\n\n"},{"type":"text","text":"c"}]},` +
		`{"type":"rich_text_preformatted","elements":[{"type":"text","text":"*d*"}]}]}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestSplitBreaksNothing(t *testing.T) {
	for source, want := range map[string][]string{
		"first one\n\nsecond\n\nthe third one":   {"first one\n\nsecond", "the third one"},
		"**bold words that go on and on**":       {"<b>bold words that go </b>", "<b>on and on</b>"},
		"```\nline one\nline two\nline 3\n```":   {"<pre>line one\nline two\n</pre>", "<pre>line 3</pre>"},
		"# Hi\naaa bbb ccc ddd eee fff":          {"<b>Hi</b>\n\naaa bbb ccc ddd ", "eee fff"},
		"please run `go test ./...`":             {"please run ", "<code>go test ./...</code>"},
		strings.Repeat("😀", 11):                  {strings.Repeat("😀", 10), "😀"},
		"intro\n```\nline one\nline two\n```\nx": {"intro", "<pre>line one\nline two</pre>\n\nx"},
	} {
		var got []string
		for _, message := range Markdown(source).Split(20, utf16.RuneLen) {
			got = append(got, message.TelegramHTML())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %s", source, diff)
		}
	}
}

// Each message fits and shows something, and together they lose nothing but white space.
func FuzzSplit(f *testing.F) {
	f.Add("a **b** [c d](https://example.com) 😀\n", uint8(200))
	f.Add("- `x`\n  > y\n```\nz \xff", uint8(250))
	f.Fuzz(func(t *testing.T, piece string, times uint8) {
		const size = 1200
		whole := Markdown(strings.Repeat(piece, min(int(times), 10_000/(len(piece)+1))))
		var joined Text
		for _, message := range whole.Split(size, utf8.RuneLen) {
			if plain := message.Plain(); len(plain) > size || strings.TrimSpace(plain) == "" || !utf8.ValidString(plain) {
				t.Errorf("a message of %d bytes: %q", len(plain), plain)
			}
			joined = append(joined, message...)
		}
		if ink(joined) != ink(whole) {
			t.Error("the messages differ from the text")
		}
	})
}

func ink(t Text) string {
	var text strings.Builder
	for _, b := range t {
		for _, s := range b.Spans {
			text.WriteString(strings.Join(strings.Fields(s.Text), ""))
		}
	}
	return text.String()
}
