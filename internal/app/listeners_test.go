package app

import (
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/store"
)

// posingAsPublic is a loopback listener that says it is bound to every address.
type posingAsPublic struct{ net.Listener }

func (posingAsPublic) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestToolsNeedNoTokenWhenTheAPIIsOffLoopback(t *testing.T) {
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	listener, err := ListenLoopback()
	if err != nil {
		t.Fatal(err)
	}
	log, token := slog.New(slog.DiscardHandler), func() (string, error) { return "token", nil }
	l := listeners{api: posingAsPublic{listener}, token: token, log: log, http: newHTTPServers(log)}
	if err := l.openOthers(&config.Settings{StateDir: st.Dir()}); err != nil {
		t.Fatal(err)
	}
	defer l.close()
	l.serve(server.New(server.Options{Store: st}))
	for url, want := range map[string]int{
		l.intakeURL(): http.StatusAccepted,
		strings.TrimSuffix(l.intakeURL(), "intake") + "healthz": http.StatusNotFound,
		"http://" + listener.Addr().String() + "/intake":        http.StatusUnauthorized,
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"?kind=note", strings.NewReader("text"))
		if err != nil {
			t.Fatal(err)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("POST %s: %s, want %d", url, resp.Status, want)
		}
	}
}
