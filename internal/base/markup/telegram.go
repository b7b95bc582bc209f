package markup

import (
	"html"
	"strings"
)

// TelegramHTML returns the text for Telegram's parse_mode HTML.
func (t Text) TelegramHTML() string { return t.join(Block.html) }

func (b Block) html() string {
	if b.Kind == Listing {
		code := html.EscapeString(b.plain())
		if b.Language != "" {
			code = `<code class="language-` + html.EscapeString(b.Language) + `">` + code + "</code>"
		}
		return element("pre", code)
	}
	var text strings.Builder
	for _, s := range b.Spans {
		text.WriteString(s.html())
	}
	if b.Kind == Quote {
		return element("blockquote", text.String())
	}
	return text.String()
}

// html gives code no other style, since Telegram allows none.
func (s Span) html() string {
	text := html.EscapeString(s.Text)
	if s.Code && s.URL == "" {
		return element("code", text)
	}
	if s.Strike {
		text = element("s", text)
	}
	if s.Italic {
		text = element("i", text)
	}
	if s.Bold {
		text = element("b", text)
	}
	if s.URL != "" {
		text = `<a href="` + html.EscapeString(s.URL) + `">` + text + "</a>"
	}
	return text
}

func element(tag, content string) string { return "<" + tag + ">" + content + "</" + tag + ">" }
