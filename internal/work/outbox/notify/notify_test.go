package notify

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
)

const (
	token = "123:s3cr3t"
	// These end the bodies for Telegram and for Slack.
	noPreview   = `,"link_preview_options":{"is_disabled":true}}`
	noUnfurling = `,"unfurl_links":false,"unfurl_media":false}`
)

var tokenRef = api.Secret{Setting: "token"}

func secrets() *secret.Resolver {
	return &secret.Resolver{Setting: func(string) string { return token }}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type sent struct{ Path, Auth, Body, Key, Extra string }

func record(t *testing.T) (string, <-chan sent) {
	requests := make(chan sent, 1)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- sent{r.URL.Path, r.Header.Get("Authorization"), string(body),
			r.Header.Get("Idempotency-Key"), r.Header.Get("X-Extra")}
		fmt.Fprint(w, `{"ok":true}`)
	}), requests
}

func TestSend(t *testing.T) {
	base, requests := record(t)
	hook, bearer := api.Value{Text: base + "/hook"}, "Bearer "+token
	for _, c := range []struct {
		spec             api.NotifierSpec
		path, auth, body string
	}{
		{api.NotifierSpec{Type: "telegram", APIURL: api.Value{Text: base + "/"}, Token: tokenRef, ChatID: "-1"},
			"/bot" + token + "/sendMessage", "", `{"chat_id":"-1","text":"a_\u003c"` + noPreview},
		{api.NotifierSpec{Type: "signal", APIURL: api.Value{Text: base}, From: "+1", To: "+2"},
			"/v2/send", "", `{"message":"a_\u003c","number":"+1","recipients":["+2"]}`},
		{api.NotifierSpec{Type: "signal", APIURL: api.Value{Text: base}, From: "+1", GroupID: "group.x", Token: tokenRef},
			"/v2/send", bearer, `{"message":"a_\u003c","number":"+1","recipients":["group.x"]}`},
		{api.NotifierSpec{Type: "slack", URL: hook}, "/hook", "", `{"text":"a_\u0026lt;","mrkdwn":false` + noUnfurling},
		{api.NotifierSpec{Type: "slack", APIURL: api.Value{Text: base}, Token: tokenRef, Channel: "C"},
			"/api/chat.postMessage", bearer, `{"channel":"C","text":"a_\u0026lt;","mrkdwn":false` + noUnfurling},
		{api.NotifierSpec{Type: "ntfy", APIURL: api.Value{Text: base}, Topic: api.Value{Text: "news"}, Token: tokenRef},
			"/news", bearer, "a_<"},
		{api.NotifierSpec{Type: "ntfy", URL: hook}, "/hook", "", "a_<"},
		{api.NotifierSpec{Type: "webhook", URL: hook, Token: tokenRef}, "/hook", bearer, `{"agent":"bot","tags":[],"text":"a_\u003c"}`},
	} {
		t.Run(c.spec.Type, func(t *testing.T) {
			c.spec.Headers = map[string]api.Value{"X-Extra": {Text: "yes"}}
			n := &api.Notifier{Spec: c.spec}
			if err := Check(t.Context(), n, secrets()); err != nil || len(requests) > 0 {
				t.Fatalf("Check = %v after %d requests", err, len(requests))
			}
			if _, err := Send(t.Context(), n, secrets(), Part{Agent: "bot", Text: "a_<", Key: "k"}); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(sent{c.path, c.auth, c.body, "k", "yes"}, <-requests); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	for want, spec := range map[string]api.NotifierSpec{
		"chatId and token": {Type: "telegram"}, "one of to and groupId": {Type: "signal", From: "+1"},
		"group.": {Type: "signal", From: "+1", GroupID: "x"}, "token and channel": {Type: "slack", Token: tokenRef},
		"url or topic": {Type: "ntfy"}, "needs url": {Type: "webhook"},
		"NO_SUCH_VAR is not set": {Type: "telegram", ChatID: "1", Token: api.Secret{Env: "NO_SUCH_VAR"}},
		"url is empty":           {Type: "webhook", URL: api.Value{Text: "{{env:NO_SUCH_VAR}}"}},
		"not a URL":              {Type: "webhook", URL: api.Value{Secret: tokenRef}},
	} {
		if err := Check(t.Context(), &api.Notifier{Spec: spec}, secrets()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		name, service string
		status        int
		body, want    string
		permanent     bool
		after         time.Duration
	}{
		{"asked to wait", "telegram", 429, `{"ok":false,"parameters":{"retry_after":7}}`, "429", false, 7 * time.Second},
		{"bad chat", "telegram", 400, `{"ok":false,"description":"chat not found"}`, "chat not found", true, 0},
		{"token repeated", "telegram", 404, "no /bot" + token + "/sendMessage", "404", true, 0},
		{"connection dropped", "telegram", 0, "", "EOF", false, 0},
		{"refused under 200", "slack", 200, `{"ok":false,"error":"channel_not_found"}`, "channel_not_found", true, 0},
		{"busy under 200", "slack", 200, `{"ok":false,"error":"ratelimited"}`, "ratelimited", false, 0},
		{"topic repeated", "ntfy", 503, "topic zq is down", "is down", false, 3 * time.Second},
		{"redirect that drops the body", "ntfy", 302, "", "redirects", true, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				switch c.status {
				case 0:
					panic(http.ErrAbortHandler)
				case http.StatusServiceUnavailable:
					w.Header().Set("Retry-After", "3")
				}
				w.Header().Set("Location", "/moved")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			spec := api.NotifierSpec{
				Type: c.service, APIURL: api.Value{Text: base}, Token: tokenRef, ChatID: "1", Channel: "C", Topic: api.Value{Text: "zq"},
			}
			_, err := Send(t.Context(), &api.Notifier{Spec: spec}, secrets(), Part{Text: "x"})
			got, ok := errors.AsType[*Error](err)
			if !ok || got.Permanent != c.permanent || got.RetryAfter != c.after || !strings.Contains(got.message, c.want) ||
				strings.Contains(got.message, "s3cr3t") || strings.Contains(got.message, "zq") {
				t.Errorf("got %#v", err)
			}
		})
	}
}

func TestPost(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPut {
			http.Error(w, "no "+r.RequestURI, http.StatusMethodNotAllowed)
		} else if string(body) != "x" {
			t.Errorf("the body is %q", body)
		}
	})
	post := func(method string) error {
		call, err := httpx.NewCall(t.Context(), method, base+"/s3cr3t?key=s3cr3t2", nil, "x")
		if err != nil {
			return err
		}
		return Post(call)
	}
	if err := post(http.MethodPost); err == nil || err.Error() != "status 405: no /[REDACTED]?key=[REDACTED]" {
		t.Error(err)
	}
	if err := post(http.MethodPut); err != nil {
		t.Error(err)
	}
}

func TestPartsHeader(t *testing.T) {
	if diff := cmp.Diff([]string{"[bot] (a, b)\n\nhi"}, Parts("telegram", Message{"bot", []string{"a", "b"}, "hi"})); diff != "" {
		t.Error(diff)
	}
}

func TestPartsSplitAndLoseNothing(t *testing.T) {
	fits := map[string]func(string) bool{
		"telegram": func(s string) bool { return len(utf16.Encode([]rune(s))) <= 4096 },
		"signal":   func(s string) bool { return len(s) <= 2000 },
		"ntfy":     func(s string) bool { return len(s) < 4096 },
		"slack":    func(s string) bool { return len(slackEscaper.Replace(s)) <= 4000 },
		"webhook":  func(s string) bool { return strings.HasPrefix(s, "[bot]") },
	}
	for service, fit := range fits {
		for _, unit := range []string{"😀", "&é", "a whole line\n"} {
			text := strings.Repeat(unit, 5000)
			parts := Parts(service, Message{Agent: "bot", Text: text})
			if strings.Join(parts, "") != "[bot]\n\n"+text {
				t.Errorf("%s lost some %q", service, unit)
			}
			for i, part := range parts {
				if !fit(part) || !utf8.ValidString(part) || strings.HasSuffix(unit, "\n") && !strings.HasSuffix(part, "\n") {
					t.Errorf("%s: part %d of %q is split badly", service, i, unit)
				}
			}
		}
	}
}

func TestSignalsBadRequestIsTriedAgain(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"Failed to send message: java.net.UnknownHostException"}`, http.StatusBadRequest)
	})
	n := &api.Notifier{Spec: api.NotifierSpec{Type: "signal", APIURL: api.Value{Text: base}, From: "+1", To: "+2"}}
	_, err := Send(t.Context(), n, secrets(), Part{Text: "hi"})
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Permanent {
		t.Errorf("the failure is %+v", failure)
	}
}

func TestTelegramFollowsAGroupThatHasMoved(t *testing.T) {
	var bodies []string
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		if strings.Contains(string(body), `"-1"`) {
			http.Error(w, `{"ok":false,"error_code":400,"parameters":{"migrate_to_chat_id":-1001234567890123}}`, http.StatusBadRequest)
		}
	})
	n := &api.Notifier{Spec: api.NotifierSpec{Type: "telegram", APIURL: api.Value{Text: base}, Token: tokenRef, ChatID: "-1"}}
	if _, err := Send(t.Context(), n, secrets(), Part{Text: "hi"}); err != nil {
		t.Fatal(err)
	}
	want := []string{`{"chat_id":"-1","text":"hi"` + noPreview, `{"chat_id":"-1001234567890123","text":"hi"` + noPreview}
	if diff := cmp.Diff(want, bodies); diff != "" {
		t.Error(diff)
	}
}
