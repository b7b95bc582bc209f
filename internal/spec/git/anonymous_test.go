package git_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"leather/internal/spec/git"
)

func TestAnonymousFetchSendsNoCredential(t *testing.T) {
	var asked, authorized atomic.Bool
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		if r.Header.Get("Authorization") != "" {
			authorized.Store(true)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer host.Close()
	for name, text := range map[string]string{
		".netrc":     "default login me password made-up\n",
		".gitconfig": "[credential]\nhelper = \"!f() { echo username=me; echo password=made-up; }; f\"\n",
	} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		own := git.Open(t.TempDir(), "s")
		for repo, want := range map[git.Repo]bool{own: true, own.Anonymous(): false} {
			asked.Store(false)
			authorized.Store(false)
			_, err := repo.Fetch(t.Context(), host.URL+"/config.git", "")
			if err == nil || !asked.Load() || authorized.Load() != want {
				t.Errorf("%s: asked %v, with a credential %v, want %v: %v", name, asked.Load(), authorized.Load(), want, err)
			}
		}
	}
	_, err := git.Open(t.TempDir(), "s").Anonymous().Fetch(t.Context(), "ssh://"+host.Listener.Addr().String()+"/config.git", "")
	if err == nil || !strings.Contains(err.Error(), "ssh needs your keys") {
		t.Errorf("over ssh: %v", err)
	}
}
