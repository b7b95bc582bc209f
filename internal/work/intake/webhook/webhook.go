// Package webhook checks that a request comes from the sender that a Webhook
// names, and reads the delivery's id and event type.
package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Delivery is what a sender says about a request.
type Delivery struct {
	// ID stays the same when the sender delivers again. It is empty if the sender gives none.
	ID        string
	EventType string
	// Ping says that the sender only tries the connection.
	Ping bool
	// Challenge is Slack's url_verification: answer with it, and store nothing.
	Challenge string
}

var schemes = map[string]func(request) (Delivery, error){
	"github": github, "gitea": gitea, "forgejo": gitea, "gitlab": gitlab,
	"slack": slack, "stripe": stripe, "standard": standard, "bearer": bearer,
}

// Verify authenticates a request whose raw body has been read. Any error means
// 401, and holds nothing of the secret or the request.
//
// The id and the event type come from:
//
//	github    X-GitHub-Delivery                    X-GitHub-Event
//	gitea     X-Forgejo- or X-Gitea-Delivery       X-Forgejo- or X-Gitea-Event
//	forgejo   the same
//	gitlab    Webhook-Id or Idempotency-Key        X-Gitlab-Event
//	slack     the body's event_id                  its event.type, else type
//	stripe    the body's id                        its type
//	standard  Webhook-Id                           X-Gitlab-Event, else the body's type
//	bearer    Idempotency-Key                      X-Event-Type
//
// Without an event type, ?event_type= is used. X-Request-Id is no id: proxies
// set a new one on each attempt, or one for many requests.
func Verify(scheme, secret string, r *http.Request, body []byte, now time.Time) (Delivery, error) {
	if err := CheckSecret(scheme, secret); err != nil {
		return Delivery{}, err
	}
	d, err := schemes[scheme](request{Header: r.Header, body: body, secret: secret, now: now})
	if err != nil {
		return Delivery{}, err
	}
	d.EventType = cmp.Or(d.EventType, r.URL.Query().Get("event_type"))
	d.Ping = scheme == "github" && d.EventType == "ping"
	return d, nil
}

// CheckSecret says why no request could be verified with this scheme and secret.
func CheckSecret(scheme, secret string) error {
	switch {
	case schemes[scheme] == nil:
		return fmt.Errorf("scheme %q is unknown", scheme)
	case secret == "":
		return errors.New("the secret is empty")
	case scheme == "standard" && len(standardKey(secret)) == 0:
		return errors.New("scheme standard needs a secret of the form whsec_BASE64")
	}
	return nil
}
