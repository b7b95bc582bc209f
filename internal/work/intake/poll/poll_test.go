package poll

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"leather/api"
	"leather/internal/base/secret"
)

func worker(t *testing.T, spec api.WorkerSpec, handler http.HandlerFunc) *api.Worker {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	spec.URL.Text = strings.Replace(server.URL, "//", "//user:s3cr3t@", 1) + "?key=s3cr3t"
	return &api.Worker{Spec: spec}
}

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain") // with no charset
		fmt.Fprint(w, body)
	}
}

func mustFetch(t *testing.T, w *api.Worker, prev Validators) *Batch {
	t.Helper()
	batch, err := Fetch(t.Context(), w, new(secret.Resolver), prev)
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func keyed(key string) api.WorkerSpec { return api.WorkerSpec{Output: api.WorkerOutput{DedupKey: key}} }

func rss(items ...string) string {
	return `<rss version="2.0"><channel><title>F</title><item>` + strings.Join(items, "</item><item>") + `</item></channel></rss>`
}

func TestJSON(t *testing.T) {
	spec := keyed(".id")
	spec.ItemsPath = "data.items"
	const big = `{"id":9007199254740993}`
	got := mustFetch(t, worker(t, spec, reply("\uFEFF"+`{"data":{"items":[`+big+`, {"x":1}, {"id":null}, `+big+`]}}`)), Validators{})
	want := []Item{{
		Key: "9007199254740993", Payload: []byte(big), Content: []byte(big),
		MediaType: "application/json", Details: map[string]string{"key": "9007199254740993"},
	}}
	if diff := cmp.Diff(want, got.Items, cmp.AllowUnexported(Item{})); diff != "" || got.Dropped != 2 {
		t.Error(diff, got.Dropped)
	}
}

func TestFeedKeysOldestFirst(t *testing.T) {
	for _, c := range []struct {
		name, body string
		want       []string
	}{
		{"out of order", rss("<guid>a</guid><pubDate>Mon, 05 Jan 2026 00:00:00 GMT</pubDate>",
			"<guid>b</guid><pubDate>Tue, 06 Jan 2026 00:00:00 GMT</pubDate>"), []string{"a", "b"}},
		{"no dates or ids", rss("<link>l</link>", "<title>t</title>"), []string{digest("t", "", ""), "l " + digest("", "", "")}},
		{"one guid", rss("<guid>g</guid><link>2</link>", "<guid>g</guid><link>1</link>"), []string{"g 1", "g 2"}},
		{"one link", rss("<link>l</link><title>b</title>", "<link>l</link><title>a</title>"),
			[]string{"l " + digest("a", "", ""), "l " + digest("b", "", "")}},
		{"listed twice", rss("<guid>g</guid>", "<guid>g</guid>"), []string{"g"}},
		{"JSON Feed", `{"version":"https://jsonfeed.org/version/1.1","items":[{"id":"2"},{"id":"1"}]}`, []string{"1", "2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, item := range mustFetch(t, worker(t, api.WorkerSpec{}, reply(c.body)), Validators{}).Items {
				got = append(got, item.Key)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFeedPayloadInAnyCharset(t *testing.T) {
	atom := func(charset, title string) string {
		return `<?xml version="1.0" encoding="` + charset + `"?><feed xmlns="http://www.w3.org/2005/Atom">` +
			`<title>F</title><entry><title>` + title +
			`</title><id>i</id><link href="http://l"/><updated>2026-01-01T01:00:00+01:00</updated>` +
			`<summary>s</summary><content>c</content><author><name>a</name></author></entry></feed>`
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(atom("UTF-16", "café"))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"title":"café","link":"http://l","id":"i","published":"2026-01-01T00:00:00Z","summary":"s","content":"c",` +
		`"author":"a","feed":"F","enclosures":[]}`
	for _, body := range []string{atom("UTF-8", "café"), atom("ISO-8859-1", "caf\xe9"), atom("ISO-8859-1", "café"), wide} {
		batch := mustFetch(t, worker(t, api.WorkerSpec{}, reply(body)), Validators{})
		if diff := cmp.Diff(want, string(batch.Items[0].Payload)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestConditionalGet(t *testing.T) {
	const modified = "Mon, 05 Jan 2026 00:00:00 GMT"
	w := worker(t, keyed("id"), func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == "unquoted" && r.Header.Get("If-Modified-Since") == modified {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("ETag", "unquoted")
		w.Header().Set("Last-Modified", modified)
		fmt.Fprint(w, `[{"id":1,"n":2}]`)
	})
	stored := mustFetch(t, w, Validators{}).Validators
	if diff := cmp.Diff(&Batch{Validators: stored}, mustFetch(t, w, stored)); diff != "" {
		t.Error(diff)
	}
	w.Spec.Output.DedupKey = "n"
	if len(mustFetch(t, w, stored).Items) != 1 {
		t.Error("an edited worker did not read the reply again")
	}
	w.Spec.Output.DedupKey = ""
	if len(mustFetch(t, w, mustFetch(t, w, stored).Validators).Items) != 1 {
		t.Error("without a key, a poll queued nothing")
	}
}

func TestPageYieldsWhenItsTextChanges(t *testing.T) {
	var prev Validators
	for _, step := range [][2]string{
		{"<html><script>1</script><p>a <b>b</b></p><p>c", "a b\nc"},
		{"<html><script>2</script><!-- x --><div>a\n  b</div><p hidden>x</p>c", ""},
		{"<html><p>caf\xe9", "café"},
		{"<html>a b<br>c", "a b\nc"},
	} {
		batch := mustFetch(t, worker(t, api.WorkerSpec{Format: "page"}, reply(step[0])), prev)
		var got string
		for _, item := range batch.Items {
			got += item.Key + string(item.Content)
		}
		prev = batch.Validators
		if got != step[1] {
			t.Errorf("%q yields %q", step[0], got)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		want    string
		spec    api.WorkerSpec
		handler http.HandlerFunc
		after   time.Duration
	}{
		{want: "set format: page", handler: reply("<!doctype html><p>x")},
		{want: "name that with itemsPath", handler: reply(`{"items":[]}`)},
		{want: `no array at itemsPath "a.b"`, spec: api.WorkerSpec{ItemsPath: "a.b"}, handler: reply(`{"a":1}`)},
		{want: "item 2", handler: reply(`[{},null]`)},
		{want: "not JSON", handler: reply(`[{"a":`)},
		{want: "not an RSS", spec: api.WorkerSpec{Format: "feed"}, handler: reply("x")},
		{want: "remove itemsPath and dedupKey", spec: keyed("id"), handler: reply(rss(""))},
		{want: "limit of 4 MiB", handler: reply(strings.Repeat(" ", maxReplyBytes+1))},
		{want: "EOF", handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{want: "status 429", after: 5 * time.Minute, handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "3600")
			http.Error(w, r.RequestURI, http.StatusTooManyRequests)
		}},
	} {
		_, err := Fetch(t.Context(), worker(t, c.spec, c.handler), new(secret.Resolver), Validators{})
		got, ok := errors.AsType[*Error](err)
		if !ok || got.RetryAfter != c.after || !strings.Contains(got.message, c.want) || strings.Contains(got.message, "s3cr3t") {
			t.Errorf("got %#v, want %q", err, c.want)
		}
	}
}
