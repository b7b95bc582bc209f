package chattest

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

var (
	// telegramToken matches text, an entity or a tag.
	telegramToken = regexp.MustCompile(
		`^(?:[^<>&]+|&(?:lt|gt|amp|quot|#[0-9]+|#x[0-9a-fA-F]+);|<(/?)([a-z-]+)((?: [a-z-]+="[^"<>]*")*)>)`)
	telegramTags = strings.Fields("b strong i em u ins s strike del tg-spoiler a code pre blockquote")
)

// readTelegramHTML returns the text that a person sees, or says which rule of parse_mode HTML is broken.
func readTelegramHTML(markup string) (string, error) {
	var text strings.Builder
	var open []string
	for markup != "" {
		token := telegramToken.FindStringSubmatch(markup)
		if token == nil {
			return "", fmt.Errorf("an unescaped character at %.20q", markup)
		}
		markup = markup[len(token[0]):]
		closes, tag := token[1] != "", token[2]
		switch {
		case tag == "":
			text.WriteString(html.UnescapeString(token[0]))
		case closes && (len(open) == 0 || open[len(open)-1] != tag):
			return "", fmt.Errorf("an unmatched end tag %s", tag)
		case closes:
			open = open[:len(open)-1]
		case !slices.Contains(telegramTags, tag) || !mayStandIn(tag, open):
			return "", fmt.Errorf("the tag %s within %q", tag, open)
		case tag == "a" && !strings.HasPrefix(token[3], " href="):
			return "", errors.New("a link with no address")
		default:
			open = append(open, tag)
		}
	}
	if len(open) > 0 {
		return "", fmt.Errorf("no end tag for %q", open)
	}
	return text.String(), nil
}

// mayStandIn applies the rules on how entities nest.
func mayStandIn(tag string, open []string) bool {
	outer := strings.Join(open, " ")
	switch tag {
	case "code":
		return outer == "" || outer == "pre" || outer == "blockquote"
	case "pre", "blockquote":
		return outer == ""
	}
	return !slices.Contains(open, "code") && !slices.Contains(open, "pre") && (tag != "a" || !slices.Contains(open, "a"))
}
