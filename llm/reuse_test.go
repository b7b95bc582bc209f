package llm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

func TestACallOutlivesAConnectionThatWasClosedAfterTheLast(t *testing.T) {
	var used sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			hangUp(w, r)
		}
		if _, sent := r.Header["Idempotency-Key"]; sent {
			t.Error("the header has been sent")
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	e := must(newEndpoint(server.URL, "/chat", Options{}, func(http.Header, string) {}))
	for range 3 {
		if err := e.ask(t.Context(), e.at("/chat"), struct{}{}, new(struct{})); err != nil {
			t.Fatal(err)
		}
	}
}
