package poll

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mmcdole/gofeed"
	"golang.org/x/net/html/charset"

	"leather/api"
	"leather/internal/base/textx"
)

// replyText is a reply in UTF-8.
type replyText struct {
	text        string
	contentType string
}

var (
	xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*\?>`)
	xmlEncoding    = regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+)`)
)

// decodeReply takes valid UTF-8 as that, whatever is declared: servers often
// declare wrongly, and other encodings are seldom valid UTF-8 by chance.
// The encoding that the worker has named, if any, counts for more than the declared one.
func decodeReply(body []byte, contentType, named string) replyText {
	if !utf8.Valid(body) || named != "" && !isPlainlyUTF8(body) {
		declared := contentType
		if m := xmlEncoding.FindSubmatch(body); m != nil {
			declared = "text/xml; charset=" + string(m[1])
		}
		if named != "" {
			declared = "text/plain; charset=" + named
		}
		encoding, _, _ := charset.DetermineEncoding(body, declared)
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	text := strings.ToValidUTF8(string(textx.Decode(body)), "\uFFFD")
	// The declaration goes, or the feed parser would decode the text a second time.
	return replyText{strings.TrimSpace(xmlDeclaration.ReplaceAllString(text, "")), strings.ToLower(contentType)}
}

func (d replyText) isHTML() bool {
	return strings.Contains(d.contentType, "html") || strings.Contains(http.DetectContentType([]byte(d.text)), "html")
}

// format returns the spec's format, else the one that the reply shows.
func (d replyText) format(spec api.WorkerSpec) (string, error) {
	wantsJSON := cmp.Or(spec.ItemsPath, spec.Output.DedupKey) != ""
	switch {
	case spec.Format != "":
		return spec.Format, nil
	case strings.HasPrefix(d.text, "["):
		return "json", nil
	case strings.HasPrefix(d.text, "{"):
		var head struct{ Version string }
		if !wantsJSON && json.Unmarshal([]byte(d.text), &head) == nil && strings.Contains(head.Version, "jsonfeed.org") {
			return "feed", nil
		}
		return "json", nil
	case gofeed.DetectFeedType(strings.NewReader(d.text)) != gofeed.FeedTypeUnknown:
		if wantsJSON {
			return "", errors.New("the reply is a feed, whose entries have their own ids; remove itemsPath and dedupKey")
		}
		return "feed", nil
	case d.isHTML():
		return "", errors.New("the reply is an HTML page; to be told when it changes, set format: page")
	}
	return "", errors.New("the reply is neither JSON nor a feed; to be told when it changes, set format: page")
}
