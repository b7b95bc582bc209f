package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// hidesOf returns the hides that a worker has made.
func (w *workspace) hidesOf(worker string) []api.Hide {
	return slices.DeleteFunc(items[api.Hide](w, "hides", "--limit", "0"), func(h api.Hide) bool { return h.Source != worker })
}

func wantDetails(t *testing.T, hide api.Hide, mediaType string, details map[string]string) {
	t.Helper()
	if hide.MediaType != mediaType {
		t.Errorf("%s is %q, want %q", hide.Name, hide.MediaType, mediaType)
	}
	for key, want := range details {
		if got := hide.Details[key]; got != want {
			t.Errorf("the %s of %s is %q, want %q", key, hide.Name, got, want)
		}
	}
}

// awaitTree waits until a directory holds exactly these files.
func (w *workspace) awaitTree(dir string, want map[string]string) {
	w.t.Helper()
	var got map[string]string
	matches := poll(func() bool {
		got = map[string]string{}
		tree := os.DirFS(w.path(dir))
		_ = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, _ error) error {
			if content, err := fs.ReadFile(tree, name); err == nil {
				got[name] = string(content)
			}
			return nil
		})
		return cmp.Equal(want, got)
	})
	if !matches {
		w.t.Fatalf("%s (-want +got):\n%s", dir, cmp.Diff(want, got))
	}
}

func TestDropFolderPicksAndMovesAside(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("drop/old.txt", "baseline")
	w.write("drop/done/a.txt", "earlier")
	w.declare("Worker d {path: ../drop, recursive: true, glob: '*.{txt,csv}', moveTo: ../drop/done, baseline: true, "+
		"encoding: windows-1251, interval: 1h, output: {queue: q}}", "Curing c {agent: a, queue: q}")
	w.serve("-f", "ws")
	w.shows(`^d +True`, "get", "workers")
	stamp := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	dropStamped := func(content string) {
		w.write("staged", content)
		must(t, os.Chtimes(w.path("staged"), stamp, stamp))
		must(t, os.Rename(w.path("staged"), w.path("drop/a.txt")))
	}
	dropStamped("one")
	w.write("drop/2026/may/B.CSV", "\xd1\xf7\xb8\xf2")
	w.write("drop/notes.md", "not picked")
	w.write("drop/.git/c.txt", "hidden")
	want := map[string]string{
		"old.txt": "baseline", "notes.md": "not picked", ".git/c.txt": "hidden",
		"done/a.txt": "earlier", "done/a-2.txt": "one", "done/2026/may/B.CSV": "\xd1\xf7\xb8\xf2",
	}
	w.awaitTree("drop", want)
	// Its name, size and time are those of the first.
	dropStamped("two")
	want["done/a-3.txt"] = "two"
	w.awaitTree("drop", want)

	wantParts(t, strings.Join(w.answersOf("c", 3), ""), "one", "two", "Счёт")
	hides := w.hidesOf("d")
	table := hides[slices.IndexFunc(hides, func(h api.Hide) bool { return h.FileName == "B.CSV" })]
	wantDetails(t, table, "text/csv; charset=windows-1251", map[string]string{"folder": "2026/may"})
}

func TestDropFolderFinishesAMoveAfterAKill(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("drop/a.txt", "text")
	w.write("done", "a file in the way of the directory")
	w.declare("Worker d {path: ../drop, moveTo: ../done, output: {queue: q}}")
	server := w.serve("-f", "ws")
	w.shows(`ItemsLeftOut.*a.txt is queued, but cannot be moved aside`, "describe", "worker/d")
	server.kill()

	must(t, os.Remove(w.path("done")))
	w.serve("-f", "ws")
	w.awaitTree("done", map[string]string{"a.txt": "text"})
	w.awaitTree("drop", map[string]string{})
	if hides := w.hidesOf("d"); len(hides) != 1 {
		t.Errorf("the file has %d hides", len(hides))
	}
}

func TestFeedWorkerFetchesArticles(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("an address that is not allowed was asked")
	}))
	t.Cleanup(closed.Close)
	var mu sync.Mutex
	asked := map[string]int{}
	open := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.URL.Path]++
		switch {
		case r.Header.Get("X-Token") != "":
			t.Error("an article was asked for with the feed's header")
		case r.URL.Path == "/gone":
			http.NotFound(w, r)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, closed.URL, http.StatusFound)
		case asked[r.URL.Path] == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = io.WriteString(w, "<html><nav>Menu</nav><main><p>Oak bark takes a year.</p></main>")
		}
	}))
	t.Cleanup(open.Close)
	feed := func(names ...string) string {
		text := "<rss><channel><title>Hides</title>"
		for _, name := range names {
			text += fmt.Sprintf("<item><title>%s</title><link>%s/%[1]s</link><author>Editor</author>"+
				"<pubDate>Mon, 02 Mar 2026 09:30:00 GMT</pubDate></item>", name, open.URL)
		}
		return text + "</channel></rss>"
	}
	w, site := newWorkspace(t), newPolledSite(t, feed("old"))
	w.env = append(w.env, "LEATHER_FETCH_ALLOW_HOSTS="+open.Listener.Addr().String(), "FEED_TOKEN=for-the-feed")
	w.declare("Worker f {url: '" + site.url + "', headers: {X-Token: {env: FEED_TOKEN}}, fullArticle: true, baseline: true, " +
		"output: {queue: q}}")
	w.serve("-f", "ws")
	w.shows(`^f +True`, "get", "workers")
	site.document.Store(feed("gone", "oak", "moved", "old"))
	w.run("trigger", "worker/f")
	w.shows(`^f +True .* 3 `, "get", "workers")
	w.shows(`ArticleMissing.*"gone".*404`, "get", "events", "-o", "wide")

	want := map[string]string{"oak": `"article":"Oak bark takes a year."`, "gone": "status 404", "moved": "fetch_allow_hosts"}
	for _, hide := range w.hidesOf("f") {
		title := filepath.Base(hide.Details["link"])
		wantParts(t, w.run("get", "hide", hide.Name, "-o", "content"), want[title])
		wantDetails(t, hide, "application/json", map[string]string{
			"title": title, "link": open.URL + "/" + title, "author": "Editor", "published": "2026-03-02T09:30:00Z", "feed": "Hides",
		})
	}
	mu.Lock()
	defer mu.Unlock()
	if diff := cmp.Diff(map[string]int{"/oak": 2, "/gone": 1, "/moved": 1}, asked); diff != "" {
		t.Errorf("requests for articles (-want +got):\n%s", diff)
	}
}
