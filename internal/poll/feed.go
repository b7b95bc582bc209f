package poll

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mmcdole/gofeed"
)

// entry is the payload of a feed's item. Every field is always present, so a
// prompt can name any of them.
type entry struct {
	Title     string `json:"title"`
	Link      string `json:"link"`
	ID        string `json:"id"`
	Published string `json:"published"` // RFC 3339 in UTC, or ""
	Summary   string `json:"summary"`
	Content   string `json:"content"`
	Author    string `json:"author"`
	Feed      string `json:"feed"` // the feed's title
}

// readFeed adds every entry, oldest first. Dates only order them: feeds edit
// dates and insert entries in the past.
func (b *Batch) readFeed(text string) error {
	feed, err := parseFeed(text)
	if err != nil {
		return err
	}
	var entries []entry
	for _, item := range slices.Backward(feed.Items) { // by custom the newest is first
		entries = append(entries, newEntry(feed, item))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Published, b.Published) })

	seen := map[string]bool{}
	for i, key := range entryKeys(entries) {
		payload, err := encode(entries[i])
		if err != nil {
			return err
		}
		b.add(seen, key, payload)
	}
	return nil
}

const maxFeedDepth = 10_000

// parseFeed keeps a feed from ending the process: the parser panics on some, such as one with a null author.
func parseFeed(text string) (feed *gofeed.Feed, err error) {
	if tooDeep(text) {
		return nil, fmt.Errorf("its elements are nested deeper than the limit of %d levels", maxFeedDepth)
	}
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed, perhaps with a null in a list")
		}
	}()
	return gofeed.NewParser().ParseString(text)
}

// tooDeep guards the feed parser, which recurses without a limit. Like that, it passes over control characters.
func tooDeep(text string) bool {
	decoder := xml.NewDecoder(strings.NewReader(strings.Map(func(r rune) rune { return max(r, ' ') }, text)))
	decoder.Strict = false
	for depth := 0; depth <= maxFeedDepth; {
		switch token, _ := decoder.Token(); token.(type) {
		case nil:
			return false
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
	}
	return true
}

func newEntry(feed *gofeed.Feed, item *gofeed.Item) entry {
	e := entry{
		Title: item.Title, Link: strings.TrimSpace(item.Link), ID: strings.TrimSpace(item.GUID),
		Summary: item.Description, Content: item.Content, Feed: feed.Title,
	}
	if at := cmp.Or(item.PublishedParsed, item.UpdatedParsed); at != nil {
		e.Published = at.UTC().Format(time.RFC3339)
	}
	if len(item.Authors) > 0 && item.Authors[0] != nil {
		e.Author = cmp.Or(item.Authors[0].Name, item.Authors[0].Email)
	}
	return e
}

func (e entry) hash() string { return digest(e.Title, e.Summary, e.Content) }

// entryKeys gives each entry its id, else its link, else a hash of its text.
// Where different entries share a key, the link is added, and then the hash.
func entryKeys(entries []entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = cmp.Or(e.ID, e.Link, e.hash())
	}
	for _, detail := range []func(entry) string{func(e entry) string { return e.Link }, entry.hash} {
		first, shared := map[string]string{}, map[string]bool{}
		for i, e := range entries {
			if other, ok := first[keys[i]]; ok && other != detail(e) {
				shared[keys[i]] = true
			}
			first[keys[i]] = detail(e)
		}
		for i, e := range entries {
			if shared[keys[i]] {
				keys[i] += " " + detail(e)
			}
		}
	}
	return keys
}
