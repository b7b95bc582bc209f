package main

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"leather/api"
)

// exampleSite serves the files of the example that is copied to ws, each below any path, and answers every post.
func exampleSite(t *testing.T, w **workspace) *service {
	return newService(t, func(reply http.ResponseWriter, r *http.Request, _ int) {
		if r.Method == http.MethodGet {
			r.Header.Del("If-Modified-Since") // A test edits a file within the second in which it was read.
			http.ServeFile(reply, r, (*w).path("ws/"+path.Base(r.URL.Path)))
		}
	})
}

func (w *workspace) replace(file, old, text string) {
	w.t.Helper()
	w.write(file, strings.Replace(w.textOf(file), old, text, 1))
}

func (w *workspace) awaitCuring(what string, done func(api.CuringStatus) bool) {
	w.t.Helper()
	w.eventually(what, func() bool { return done(items[api.Curing](w, "curings")[0].Status) })
}

func TestTheExamplesOfStepsAreShort(t *testing.T) {
	for _, file := range []string{"pr-review/review", "feed-digest/digest", "alert-triage/triage", "page-watch/watch"} {
		text, err := os.ReadFile("../../examples/" + file + ".yaml")
		if lines := strings.Count(string(text), "\n"); err != nil || lines >= 60 {
			t.Errorf("%s has %d lines: %v", file, lines, err)
		}
	}
}

func TestPRReviewExample(t *testing.T) {
	t.Parallel()
	var w *workspace
	github := exampleSite(t, &w)
	w = tanneryExample(t, "pr-review", "GITHUB_WEBHOOK_SECRET=key", "GITHUB_TOKEN=token-value")
	w.write("ws/files", w.textOf("ws/files.json"))
	w.replace("ws/pack.yaml", "default: https://api.github.com", "default: "+github.url)
	w.replace("ws/pack.yaml", "default: 30s", "default: 1h")
	server, event := w.serveHooks("ws"), w.textOf("ws/event.json")
	asGitHub(t, http.StatusNoContent, server, "draft", strings.Replace(event, `"draft":false`, `"draft":true`, 1))
	for push := range 5 {
		asGitHub(t, http.StatusAccepted, server, fmt.Sprint(push), event)
	}
	w.awaitCuring("four pushes to be dropped", func(s api.CuringStatus) bool { return s.Dropped.Debounced == 4 })
	w.replace("ws/pack.yaml", "default: 1h", "default: 1ms")
	w.answersOf("review", 1)
	comments := github.await(w, "/repos/acme/shop/issues/42/comments", 1)
	wantParts(t, decodeFields(t, comments[0].body)["body"], "upload.go", "retry(3, send, file)", "README.md")
	wantEqual(t, comments[0].header.Get("Authorization"), "Bearer token-value")
	wantEqual(t, []int{len(github.calls("/")), len(items[api.Run](w, "runs", "--field-selector", "agent=reviewer"))}, []int{2, 2})
}

func TestFeedDigestExample(t *testing.T) {
	t.Parallel()
	var w *workspace
	site := exampleSite(t, &w)
	w = tanneryExample(t, "feed-digest", "NTFY_URL="+site.url+"/phone",
		"FEED1_URL="+site.url+"/harbour.xml", "FEED2_URL="+site.url+"/town.xml", "FEED3_URL="+site.url+"/weather.xml")
	must(t, os.CopyFS(w.path("ws"), os.DirFS("testdata/feeds")))
	w.replace("ws/pack.yaml", "0 7 * * *", "0 0 29 2 *")
	w.serve("-f", "ws")
	w.awaitCuring("the entries", func(s api.CuringStatus) bool { return s.Depth == 4 && s.Dropped.Deduplicated == 1 })
	w.replace("ws/pack.yaml", "0 0 29 2 *", "@every 1s")
	digest := site.await(w, "/phone", 1)[0].body
	wantParts(t, digest, "4 new since yesterday", "The ferry runs again", "New moorings open", "The market moves", "Fog expected")

	// The slots between the two digests find nothing, and send nothing.
	w.replace("ws/weather.xml", "/fog</link><title>Fog", "/sun</link><title>Sun")
	w.run("trigger", "worker/feed3")
	wantParts(t, site.await(w, "/phone", 2)[1].body, "1 new since yesterday", "Sun expected")
	wantEqual(t, len(items[api.Run](w, "runs", "--field-selector", "agent=digest")), 2)
}

func TestAlertTriageExample(t *testing.T) {
	t.Parallel()
	pager := newService(t, sayOK)
	w := tanneryExample(t, "alert-triage", "ALERTS_TOKEN=key", "NTFY_URL="+pager.url+"/pager")
	server, firing := w.serveHooks("ws"), w.textOf("ws/firing.json")
	resolved := strings.Replace(firing, "firing", "resolved", 1)
	for _, alert := range []string{resolved, firing, firing, firing, resolved, resolved, firing} {
		sendHook(t, http.StatusAccepted, http.MethodPost, server.url()+"/webhooks/alertmanager", alert, "Authorization", "Bearer key")
	}
	w.awaitCuring("every alert", func(s api.CuringStatus) bool { return s.Done == 7 })
	pages := pager.await(w, "/pager", 3)
	for i, want := range [][]string{{"Firing: DiskFull", "Mounted on"}, {"Cleared: DiskFull"}, {"Firing: DiskFull"}} {
		wantParts(t, pages[i].body, want...)
	}
	wantEqual(t, len(items[api.Run](w, "runs", "--field-selector", "agent=triage")), 2)
}

func TestPageWatchExample(t *testing.T) {
	t.Parallel()
	var w *workspace
	site := exampleSite(t, &w)
	w = tanneryExample(t, "page-watch", "PAGE_URL="+site.url+"/fares.html", "NTFY_URL="+site.url+"/phone")
	w.serve("-f", "ws")
	w.awaitCuring("the first look", func(s api.CuringStatus) bool { return s.Done == 1 })
	w.replace("ws/fares.html", "4 euros", "5 euros")
	w.run("trigger", "worker/page")
	news := site.await(w, "/phone", 1)[0].body
	wantParts(t, news, "Ferry fares has changed",
		`"added":["A single crossing costs 5 euros."]`, `"removed":["A single crossing costs 4`)
}
