package poll

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/internal/base/secret"
)

func TestNextPage(t *testing.T) {
	for header, want := range map[string]string{
		`<http://h/1>; rel="prev", <http://h/?ids=1,2;3>; rel="next"`: "http://h/?ids=1,2;3",
		`<?page=2>;REL=Next`:                           "http://h/list?page=2",
		`</2>; title="a, b"; rel="last next"`:          "http://h/2",
		`</2>; title="; rel=next"; rel="next-archive"`: "",
	} {
		request := httptest.NewRequest(http.MethodGet, "http://h/list", nil)
		reply := &http.Response{Header: http.Header{"Link": {header}}, Request: request}
		if got := nextPage(reply); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestCredentialsGoOnlyToPagesOfTheSameHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") }))
	defer other.Close()
	w := worker(t, keyed("id"), func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		w.Header().Set("Link", "<http://"+r.Host+"/2>; rel=next")
		fmt.Fprintf(w, `[{"id":"%s %d"}]`, r.URL.Path, len(password))
	})
	second, err := FetchNext(t.Context(), w, new(secret.Resolver), mustFetch(t, w, Validators{}).Next)
	if err != nil || second.Items[0].Key != "/2 6" {
		t.Errorf("the second page is %v, %v", second, err)
	}
	_, err = FetchNext(t.Context(), w, new(secret.Resolver), other.URL)
	if err == nil || !strings.Contains(err.Error(), "another host") {
		t.Errorf("a link to another host: %v", err)
	}
}
