package poll

import (
	"cmp"
	"strings"
	"time"

	"github.com/mmcdole/gofeed"
	ext "github.com/mmcdole/gofeed/extensions"
)

// entry is the payload of a feed's item. Every field is always present, so a
// prompt can name any of them.
type entry struct {
	Title      string      `json:"title"`
	Link       string      `json:"link"`
	ID         string      `json:"id"`
	Published  string      `json:"published"` // RFC 3339 in UTC, or ""
	Summary    string      `json:"summary"`
	Content    string      `json:"content"`
	Author     string      `json:"author"`
	Feed       string      `json:"feed"` // the feed's title
	Enclosures []enclosure `json:"enclosures"`

	// written is what stored keys are made of, so it must not change with how an entry is presented.
	written struct{ link, summary, content string }
}

type enclosure struct {
	URL  string `json:"url"`
	Type string `json:"type"`
}

func newEntry(feed *gofeed.Feed, item *gofeed.Item, base linkBase) entry {
	e := entry{Title: item.Title, ID: strings.TrimSpace(item.GUID), Feed: feed.Title, Enclosures: enclosures(item, base)}
	e.written.link, e.written.summary, e.written.content = strings.TrimSpace(item.Link), item.Description, item.Content
	e.Link = base.resolve(item.Link)
	e.Summary = base.resolveHTML(item.Description)
	e.Content = base.resolveHTML(item.Content)
	for _, description := range mediaElements(item.Extensions["media"], "description") {
		e.addText(strings.TrimSpace(description.Value))
	}
	if at := cmp.Or(item.PublishedParsed, item.UpdatedParsed); at != nil {
		e.Published = at.UTC().Format(time.RFC3339)
	}
	if len(item.Authors) > 0 && item.Authors[0] != nil {
		e.Author = cmp.Or(item.Authors[0].Name, item.Authors[0].Email)
	}
	return e
}

// details returns what an entry's hide says about it.
func (e entry) details() map[string]string {
	return map[string]string{
		"title": e.Title, "link": e.Link, "entryId": e.ID, "author": e.Author, "published": e.Published, "feed": e.Feed,
	}
}

// addText makes a text the summary if there is none, and else adds it to the content. A repeat is left out.
func (e *entry) addText(text string) {
	switch {
	case strings.Contains(e.Summary, text), strings.Contains(e.Content, text):
	case e.Summary == "":
		e.Summary = text
	default:
		e.Content = strings.TrimSpace(e.Content + "\n\n" + text)
	}
}

// enclosures returns an entry's enclosures or, if it has none, its media:content.
func enclosures(item *gofeed.Item, base linkBase) []enclosure {
	found := []enclosure{}
	for _, e := range item.Enclosures {
		if e != nil && e.URL != "" {
			found = append(found, enclosure{base.resolve(e.URL), e.Type})
		}
	}
	if len(found) > 0 {
		return found
	}
	for _, e := range mediaElements(item.Extensions["media"], "content") {
		if e.Attrs["url"] != "" {
			found = append(found, enclosure{base.resolve(e.Attrs["url"]), e.Attrs["type"]})
		}
	}
	return found
}

// mediaElements finds the Media RSS elements of a name, also those inside a media:group or a media:content.
func mediaElements(children map[string][]ext.Extension, name string) (found []ext.Extension) {
	found = append(found, children[name]...)
	for _, container := range []string{"group", "content"} {
		for _, element := range children[container] {
			found = append(found, mediaElements(element.Children, name)...)
		}
	}
	return found
}
