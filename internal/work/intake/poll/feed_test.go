package poll

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/base/secret"
)

type notes map[string]string

func (n notes) Note(key string) (string, bool, error) {
	note, seen := n[key]
	return note, seen, nil
}

func (n notes) SetNote(key, note string) error {
	n[key] = note
	return nil
}

func entryOf(t *testing.T, item Item) (e entry) {
	t.Helper()
	if err := json.Unmarshal(item.Payload, &e); err != nil {
		t.Fatal(err)
	}
	return e
}

// post is an RSS item. A day of 0 leaves out the date.
func post(link, title, text string, day int) string {
	item := fmt.Sprintf("<link>%s</link><title>%s</title><description>%s</description>", link, title, text)
	if day > 0 {
		item += fmt.Sprintf("<pubDate>2026-01-%02dT00:00:00Z</pubDate>", day)
	}
	return item
}

func TestEachEntryIsNewOnce(t *testing.T) {
	a, b, c := post("l", "a", "1", 0), post("l", "b", "2", 0), post("l", "c", "3", 0)
	other, guid, dated := post("m", "o", "", 0), "<guid>g</guid>", post("l", "a", "1", 1)
	down := func(day int) string { return post("l", "down", "", day) }
	up := func(day int) string { return post("l", "up", "", day) }
	news := func(day int, file string) string {
		return post("l", "n", "", day) + `<enclosure url="http://h/` + file + `"/>`
	}
	alert := func(text string) []string { return []string{post("l", "!", text, 1)} }
	hashed := notes{"l " + digest("a", "1", ""): "", "l " + digest("b", "2", ""): ""}
	for name, test := range map[string]struct {
		stored notes
		polls  [][]string
		want   string
	}{
		"it grows and shrinks": {polls: [][]string{{a}, {b, a}, {b}, {c, b}, {c}}, want: "a1 b2 c3"},
		"only the newest":      {polls: [][]string{{a}, {b}, {b}, {c}}, want: "a1 b2 c3"},
		"one title":            {polls: [][]string{{a}, {post("l", "a", "2", 0)}}, want: "a1 a2"},
		"one title, by date":   {polls: [][]string{{post("l", "a", "1", 1)}, {post("l", "a", "2", 2)}}, want: "a1 a2"},
		"a link is used again": {polls: [][]string{{a, other}, {b, other}}, want: "o a1 b2"},
		"one text, twice":      {polls: [][]string{{dated}, {post("l", "a", "1", 2), dated}}, want: "a1 a1"},
		"one guid":             {polls: [][]string{{guid + a}, {guid + b, guid + a}, {guid + b}}, want: "a1 b2"},

		"a new date and file": {polls: [][]string{{news(1, "a")}, {news(2, "b")}, {news(2, "b")}, {news(3, "b?n=2")}}, want: "n n n"},
		"a state comes back":  {polls: [][]string{{down(1)}, {up(2)}, {down(3)}, {down(3)}, {down(3), down(1)}}, want: "down up down"},
		"in a feed of two":    {polls: [][]string{{up(2), down(1)}, {down(3), up(2)}, {up(4), down(3)}}, want: "down up down up"},
		"wholly other text":   {polls: [][]string{alert("a flood"), alert("a storm"), alert("a flood")}, want: "!a flood !a storm"},

		"a stale copy":       {polls: [][]string{{down(1)}, {up(2)}, {down(1)}, {up(2)}}, want: "down up"},
		"all dates move":     {polls: [][]string{{up(2), down(1)}, {up(4), down(3)}, {down(6), up(5)}}, want: "down up"},
		"those of twins too": {polls: [][]string{{up(2), up(1)}, {up(4), up(3)}, {up(6), up(5)}}, want: "up up"},
		"a signed file":      {polls: [][]string{{news(1, "a?Expires=1")}, {news(2, "a?Expires=2")}}, want: "n"},
		"a corrected text":   {polls: [][]string{alert("flood at nine"), alert("Update: flood at ten")}, want: "!flood at nine"},
		"an edited text":     {polls: [][]string{{a, other}, {post("l", "a", "2", 0), other}}, want: "o a1"},
		"an edited title":    {polls: [][]string{{post("l", "a", "1", 1)}, {post("l", "b", "1", 1)}}, want: "a1"},
		"an edited date":     {polls: [][]string{{post("l", "a", "1", 1)}, {post("l", "a", "1", 2)}}, want: "a1"},
		"all but the id":     {polls: [][]string{{guid + a}, {guid + other}}, want: "a1"},

		"format 3 has the link":   {notes{"l": ""}, [][]string{{a}, {b}, {b, a}}, "b2"},
		"and the feed has grown":  {notes{"l": ""}, [][]string{{b, a}, {a}}, "b2"},
		"and a state comes back":  {notes{"l": ""}, [][]string{{down(1)}, {down(2)}, {up(3)}, {down(4)}}, "up down"},
		"format 3 has the guid":   {notes{"g": ""}, [][]string{{guid + b, guid + a}}, "b2"},
		"format 3 has the hashes": {hashed, [][]string{{b}, {c, b, a}}, "c3"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.stored == nil {
				test.stored = notes{}
			}
			var got []string
			for _, posts := range test.polls {
				for _, item := range mustFetch(t, worker(t, api.WorkerSpec{}, reply(rss(posts...))), Validators{}).Items {
					isNew, err := item.IsNew(test.stored)
					if err != nil {
						t.Fatal(err)
					}
					if !isNew {
						continue
					}
					got = append(got, entryOf(t, item).Title+entryOf(t, item).Summary)
					if err := item.Remember(test.stored); err != nil {
						t.Fatal(err)
					}
				}
			}
			if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatAnEntryHolds(t *testing.T) {
	const media = ` xmlns:media="http://search.yahoo.com/mrss/"`
	const picture = `<media:content` + media + ` url="http://i"><media:description>m</media:description></media:content>`
	const video = `<entry><media:group><media:description>m</media:description></media:group></entry>`
	for _, c := range [][2]string{
		{rss("<title>a&#8;b&#x1B;c&#xFFFE;\uFFFF&#233;&#0;</title>"), `"title":"abcé"`},
		{rss(`<link>/a?b=1</link>`), `"link":"SITE/a?b=1"`},
		{rss(`<link>#top</link>`), `"link":"SITE#top"`},
		{rss(`<enclosure url="1.mp3" type="audio/mpeg" length="1"/>`), `"enclosures":[{"url":"SITE/1.mp3","type":"audio/mpeg"}]`},
		{rss(`<description><![CDATA[<P>1 < 2 <a href='/a'>b</a> <c]]></description>`), `"<P>1 < 2 <a href=\"SITE/a\">b</a> <c"`},
		{rss(`<description>s</description>` + picture), `"summary":"s","content":"m"`},
		{rss(picture), `"enclosures":[{"url":"http://i"`},
		{`<feed xmlns="http://www.w3.org/2005/Atom"` + media + `>` + video + `</feed>`, `"summary":"m"`},
	} {
		body, want := c[0], c[1]
		w := worker(t, api.WorkerSpec{}, reply(body))
		site := strings.NewReplacer("user:s3cr3t@", "", "?key=s3cr3t", "").Replace(w.Spec.URL.Text)
		got := string(mustFetch(t, w, Validators{}).Items[0].Payload)
		if !strings.Contains(got, strings.ReplaceAll(want, "SITE", site)) {
			t.Errorf("%s\nyields %s\nwant %s", body, got, want)
		}
	}
}

func TestLinksDoNotShowASecretAddress(t *testing.T) {
	body := `<rss><channel><link>https://example.com/blog/</link><item><link>a</link></item></channel></rss>`
	w := worker(t, api.WorkerSpec{}, reply(body))
	t.Setenv("FEED", w.Spec.URL.Text)
	w.Spec.URL = api.Value{Secret: api.Secret{Env: "FEED"}}
	batch, err := Fetch(t.Context(), w, new(secret.Resolver), Validators{})
	if err != nil {
		t.Fatal(err)
	}
	if link := entryOf(t, batch.Items[0]).Link; link != "https://example.com/blog/a" {
		t.Errorf("the link is %s", link)
	}
}
