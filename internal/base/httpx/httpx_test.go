package httpx

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRedirectTakesNoCredentialsElsewhere(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("X-Api-Key") + r.Referer(); got != "" || r.Method != http.MethodGet {
			t.Errorf("%s arrived with %q", r.Method, got)
		}
	}))
	defer other.Close()
	first := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer first.Close()
	for method, want := range map[string]int{http.MethodGet: 200, http.MethodPost: 307} {
		call, err := NewCall(t.Context(), method, first.URL+"?key=private", map[string]string{"X-Api-Key": "private"}, "")
		if err != nil {
			t.Fatal(err)
		}
		reply, err := call.Do(time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("%s: status %d", method, reply.StatusCode)
		}
	}
}

func TestTimeoutIsNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	call, err := NewCall(t.Context(), http.MethodGet, server.URL, nil, "")
	if err != nil {
		t.Fatal(err)
	}
	reply, err := call.Do(time.Millisecond)
	if err == nil {
		reply.Body.Close()
		t.Fatal("no timeout")
	}
	if got := call.Explain(err, time.Millisecond); !strings.Contains(got, "limit of 1ms") {
		t.Error(got)
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "2": 2 * time.Second, "99999999999999999999": time.Minute,
		"Mon, 01 Jan 2001 00:00:00 GMT": 0, "Fri, 01 Jan 2500 00:00:00 GMT": time.Minute,
	} {
		if got, _ := RetryAfter(http.Header{"Retry-After": {text}}, time.Minute); got != want {
			t.Errorf("%q: %s", text, got)
		}
	}
}
