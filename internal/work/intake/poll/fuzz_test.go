package poll

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDeepNestingIsRefused(t *testing.T) {
	var b Batch
	err := b.readFeed(`<rss xmlns:a="a"><channel>`+strings.Repeat("<a:b>", 800_000), linkBase{})
	if err == nil || !strings.Contains(err.Error(), "limit of 10000 levels") {
		t.Errorf("a feed: %v", err)
	}
	err = b.readPage(replyText{strings.Repeat("<div>", 800_000), "html"}, "", "")
	if err == nil || !strings.Contains(err.Error(), "512") {
		t.Errorf("a page: %v", err)
	}
	if err := b.readJSON(strings.Repeat("[", 800_000), "", ""); err == nil || !strings.Contains(err.Error(), "depth") {
		t.Errorf("JSON: %v", err)
	}
}

// Any reply, read in any format, yields JSON objects in UTF-8, and no key twice.
func FuzzReply(f *testing.F) {
	f.Add([]byte(`[{"id":1},{"id":"1"},{"id":null},{"id":{"a":2}}]`))
	f.Add([]byte("<?xml version='1.0' encoding='latin1'?><rss><channel>" +
		"<item><guid>a</guid><title>\xe9</title></item><item><guid>a</guid></item></channel></rss>"))
	f.Add([]byte(`{"version":"https://jsonfeed.org/version/1","items":[{"id":"a","authors":[null]}]}`))
	f.Add([]byte(`{"version":"https://jsonfeed.org/version/1","items":[null]}`))
	f.Add([]byte("<html><title>t</title><pre>a\nb</pre><p hidden>c"))
	f.Fuzz(func(t *testing.T, body []byte) {
		doc := decodeReply(body, "", "")
		for _, read := range []func(*Batch) error{
			func(b *Batch) error { return b.readJSON(doc.text, "", "id") },
			func(b *Batch) error { return b.readFeed(doc.text, newLinkBase("http://example.com/")) },
			func(b *Batch) error { return b.readPage(doc, "", "") },
		} {
			var b Batch
			if read(&b) != nil {
				continue
			}
			seen := map[string]bool{}
			for _, item := range b.Items {
				if seen[item.Key] || !json.Valid(item.Payload) || item.Payload[0] != '{' || !utf8.Valid(item.Payload) {
					t.Errorf("item %q: %s", item.Key, item.Payload)
				}
				seen[item.Key] = true
			}
		}
	})
}
