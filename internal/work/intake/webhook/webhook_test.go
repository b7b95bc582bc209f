package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const stamp = "1700000000"

var signedAt = time.Unix(1700000000, 0)

func sign(text string) []byte {
	h := hmac.New(sha256.New, []byte("secret"))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func signHex(text string) string { return hex.EncodeToString(sign(text)) }

// headers are what each sender puts on a body.
func headers(scheme, body string) map[string]string {
	return map[string]map[string]string{
		"github":  {"X-Hub-Signature-256": "sha256=" + signHex(body), "X-GitHub-Event": "push", "X-GitHub-Delivery": "m1"},
		"gitea":   {"X-Gitea-Signature": signHex(body), "X-Gitea-Event": "push", "X-Gitea-Delivery": "m1"},
		"forgejo": {"X-Forgejo-Signature": signHex(body), "X-Forgejo-Event": "push", "X-Forgejo-Delivery": "m1"},
		"gitlab":  {"X-Gitlab-Token": "secret", "X-Gitlab-Event": "push", "webhook-id": "m1"},
		"bearer":  {"Authorization": "bearer secret", "X-Event-Type": "push", "Idempotency-Key": "m1"},
		"slack":   {"X-Slack-Signature": "v0=" + signHex("v0:"+stamp+":"+body), "X-Slack-Request-Timestamp": stamp},
		"stripe":  {"Stripe-Signature": "t=" + stamp + ",v1=00,v1=" + signHex(stamp+"."+body)},
		"standard": {"webhook-id": "m1", "webhook-timestamp": stamp,
			"webhook-signature": "v1,b2xk v1," + base64.StdEncoding.EncodeToString(sign("m1."+stamp+"."+body))},
	}[scheme]
}

func post(headers map[string]string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/hook?event_type=query", nil)
	for name, value := range headers {
		r.Header.Set(name, value)
	}
	return r
}

func secretFor(scheme string) string {
	if scheme == "standard" {
		return "whsec_c2VjcmV0"
	}
	return "secret"
}

func TestKnownVectors(t *testing.T) {
	const body = `{"a":1}`
	for scheme, start := range map[string]string{
		"github": "=aa9e2e3575f5d709", "slack": "=7d06e4dcbb54167f", "stripe": "=49f24e537407743f", "standard": ",sfNnv6oUWd80GZlc",
	} {
		r := post(headers(scheme, body))
		var sent strings.Builder
		if err := r.Header.Write(&sent); err != nil || !strings.Contains(sent.String(), start) {
			t.Errorf("%s: %s lacks %s", scheme, &sent, start)
		}
		if _, err := Verify(scheme, secretFor(scheme), r, []byte(body), signedAt); err != nil {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestSchemes(t *testing.T) {
	const body = `{"id":"m1","event_id":"m1","type":"push"}`
	for scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			secret, r := secretFor(scheme), post(headers(scheme, body))
			got, err := Verify(scheme, secret, r, []byte(body), signedAt.Add(tolerance))
			if diff := cmp.Diff(Delivery{ID: "m1", EventType: "push"}, got); diff != "" || err != nil {
				t.Error(diff, err)
			}
			expect := func(what string, refused bool, secret string, r *http.Request, body string, now time.Time) {
				if _, err := Verify(scheme, secret, r, []byte(body), now); (err != nil) != refused {
					t.Errorf("%s: %v", what, err)
				}
			}
			timed := scheme == "slack" || scheme == "stripe" || scheme == "standard"
			expect("another secret", true, "b3RoZXI=", r, body, signedAt)
			expect("no secret", true, "", post(nil), body, signedAt)
			expect("unsigned", true, secret, post(nil), body, signedAt)
			expect("changed body", scheme != "gitlab" && scheme != "bearer", secret, r, body+" ", signedAt)
			expect("stale", timed, secret, r, body, signedAt.Add(tolerance+time.Second))
			expect("early", timed, secret, r, body, signedAt.Add(-tolerance-time.Second))
			if scheme != "github" {
				expect("another scheme", true, secret, post(headers("github", body)), body, signedAt)
			}
		})
	}
}

func TestBareGitHubSignatureAndQueryEvent(t *testing.T) {
	got, err := Verify("github", "secret", post(map[string]string{"X-Hub-Signature-256": signHex("x")}), []byte("x"), signedAt)
	if got != (Delivery{EventType: "query"}) || err != nil {
		t.Error(got, err)
	}
}

func TestSlackBodies(t *testing.T) {
	for body, want := range map[string]Delivery{
		`{"type":"url_verification","challenge":"c"}`:                             {EventType: "url_verification", Challenge: "c"},
		`{"type":"event_callback","event_id":"E","event":{"type":"app_mention"}}`: {ID: "E", EventType: "app_mention"},
		`command=/ask`: {EventType: "query"},
	} {
		if got, err := Verify("slack", "secret", post(headers("slack", body)), []byte(body), signedAt); got != want || err != nil {
			t.Error(body, got, err)
		}
	}
}

func TestUnusableSecrets(t *testing.T) {
	for _, c := range [][2]string{{"standard", "whsec_"}, {"standard", "not base64!"}, {"github", ""}, {"other", "x"}} {
		if CheckSecret(c[0], c[1]) == nil {
			t.Errorf("%q passes", c)
		}
	}
}
