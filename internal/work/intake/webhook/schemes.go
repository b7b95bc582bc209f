package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// tolerance is how far a signed timestamp may be from now, either way.
const tolerance = 300 * time.Second

type request struct {
	http.Header
	body   []byte
	secret string
	now    time.Time
}

func github(r request) (Delivery, error) {
	const header = "X-Hub-Signature-256"
	err := r.checkHexSignature(header, "", strings.TrimPrefix(r.Get(header), "sha256="))
	return Delivery{ID: r.Get("X-GitHub-Delivery"), EventType: r.Get("X-GitHub-Event")}, err
}

// gitea serves Forgejo too, which sends its headers under both names.
func gitea(r request) (Delivery, error) {
	get := func(name string) string { return cmp.Or(r.Get("X-Forgejo-"+name), r.Get("X-Gitea-"+name)) }
	err := r.checkHexSignature("X-Gitea-Signature or X-Forgejo-Signature", "", get("Signature"))
	return Delivery{ID: get("Delivery"), EventType: get("Event")}, err
}

func gitlab(r request) (Delivery, error) {
	err := r.checkToken("X-Gitlab-Token", r.Get("X-Gitlab-Token"))
	return Delivery{ID: cmp.Or(r.Get("Webhook-Id"), r.Get("Idempotency-Key")), EventType: r.Get("X-Gitlab-Event")}, err
}

func bearer(r request) (Delivery, error) {
	kind, token, _ := strings.Cut(r.Get("Authorization"), " ")
	if !strings.EqualFold(kind, "Bearer") {
		token = ""
	}
	err := r.checkToken("Authorization: Bearer", strings.TrimSpace(token))
	return Delivery{ID: r.Get("Idempotency-Key"), EventType: r.Get("X-Event-Type")}, err
}

func slack(r request) (Delivery, error) {
	const header = "X-Slack-Signature"
	stamp := r.Get("X-Slack-Request-Timestamp")
	if err := r.checkHexSignature(header, "v0:"+stamp+":", strings.TrimPrefix(r.Get(header), "v0=")); err != nil {
		return Delivery{}, err
	}
	if err := r.checkTimestamp(stamp); err != nil {
		return Delivery{}, err
	}
	e := r.envelope()
	d := Delivery{ID: e.EventID, EventType: cmp.Or(e.Event.Type, e.Type)}
	if e.Type == "url_verification" {
		d.Challenge = e.Challenge
	}
	return d, nil
}

func stripe(r request) (Delivery, error) {
	const header = "Stripe-Signature"
	var stamp string
	var signatures []string // There are several while a secret is being replaced.
	for item := range strings.SplitSeq(r.Get(header), ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		switch key {
		case "t":
			stamp = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	if err := r.checkHexSignature(header, stamp+".", signatures...); err != nil {
		return Delivery{}, err
	}
	if err := r.checkTimestamp(stamp); err != nil {
		return Delivery{}, err
	}
	e := r.envelope()
	return Delivery{ID: e.ID, EventType: e.Type}, nil
}

func standard(r request) (Delivery, error) {
	const header = "Webhook-Signature"
	id, stamp := r.Get("Webhook-Id"), r.Get("Webhook-Timestamp")
	var signatures []string
	for item := range strings.FieldsSeq(r.Get(header)) {
		if signature, ok := strings.CutPrefix(item, "v1,"); ok {
			signatures = append(signatures, signature)
		}
	}
	want := base64.StdEncoding.EncodeToString(r.mac(standardKey(r.secret), id+"."+stamp+"."))
	if err := checkMatch(header, want, signatures...); err != nil {
		return Delivery{}, err
	}
	if err := r.checkTimestamp(stamp); err != nil {
		return Delivery{}, err
	}
	return Delivery{ID: id, EventType: cmp.Or(r.Get("X-Gitlab-Event"), r.envelope().Type)}, nil
}

// standardKey returns nil for a secret that is not base64.
func standardKey(secret string) []byte {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil {
		return nil
	}
	return key
}

func (r request) mac(key []byte, prefix string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(prefix))
	h.Write(r.body)
	return h.Sum(nil)
}

func (r request) checkHexSignature(header, prefix string, signatures ...string) error {
	for i := range signatures {
		signatures[i] = strings.ToLower(signatures[i])
	}
	return checkMatch(header, hex.EncodeToString(r.mac([]byte(r.secret), prefix)), signatures...)
}

func (r request) checkToken(header, token string) error { return checkMatch(header, r.secret, token) }

// checkMatch compares digests, so that timing gives away neither content nor length.
func checkMatch(header, want string, offered ...string) error {
	if cmp.Or(offered...) == "" {
		return fmt.Errorf("%s is missing", header)
	}
	wanted := sha256.Sum256([]byte(want))
	for _, text := range offered {
		if got := sha256.Sum256([]byte(text)); hmac.Equal(got[:], wanted[:]) {
			return nil
		}
	}
	return fmt.Errorf("%s does not match the secret", header)
}

func (r request) checkTimestamp(stamp string) error {
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil || r.now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return fmt.Errorf("the signed timestamp is not within %.0f s of this machine's clock", tolerance.Seconds())
	}
	return nil
}

// envelope is the fields that senders put around an event.
type envelope struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	EventID   string `json:"event_id"`
	Challenge string `json:"challenge"`
	Event     struct {
		Type string `json:"type"`
	} `json:"event"`
}

func (r request) envelope() (e envelope) {
	_ = json.Unmarshal(r.body, &e) // A signed body of another shape, such as a form, is still a delivery.
	return e
}
