package ui_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/internal/serve/ui"
)

func TestFilesAreServedUnderThePolicy(t *testing.T) {
	get := func(path, etag string) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		r.Header.Set("If-None-Match", etag)
		ui.Serve(w, r)
		return w
	}
	for path, want := range map[string]int{
		"/ui": 302, "/ui/": 200, "/ui/devtools.html": 200, "/ui/lib": 404, "/ui/../ui.go": 404, "/ui/package.json": 404,
	} {
		if w := get(path, ""); w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d %v, want %d", path, w.Code, w.Header(), want)
		}
	}
	if w := get("/ui/", get("/ui/", "").Header().Get("ETag")); w.Code != http.StatusNotModified {
		t.Errorf("a page that has not changed: %d", w.Code)
	}
}
