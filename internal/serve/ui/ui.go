// Package ui is DevTools: the page in static, embedded as it is written. Its
// files hold no data, so anyone may fetch them; the page reads the API with the
// token that its link carries.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is where the page is served.
const Path = "/ui/"

// policy lets the page load only its own files and the pictures that it holds, and turn no text into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var static embed.FS

// types are fixed here, because a machine's own table may be wrong, and a browser refuses a module of the wrong type.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve answers a request for /ui or anything under it.
func Serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-DNS-Prefetch-Control", "off") // A link in an answer must tell its host nothing until it is followed.
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	name, under := strings.CutPrefix(r.URL.Path, Path)
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "the page is only read", http.StatusMethodNotAllowed)
		return
	case !under:
		http.Redirect(w, r, Path, http.StatusFound)
		return
	case name == "" || name == "devtools.html":
		name = "index.html"
	}
	data, err := static.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if known, ok := types[path.Ext(name)]; ok {
		h.Set("Content-Type", known)
	}
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
