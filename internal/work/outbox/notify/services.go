package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
)

// target is a Notifier with its secrets read.
type target struct {
	api.NotifierSpec
	url, token, appToken, topic, apiURL string
	headers                             map[string]string
}

// A service returns where a part goes, and the value to send: a string as
// plain text, anything else as JSON.
type service func(target, Part) (address string, body any, err error)

var services = map[string]service{
	"telegram": telegram, "signal": signal, "slack": slack, "ntfy": ntfy, "webhook": webhook,
}

func prepare(ctx context.Context, n *api.Notifier, secrets *secret.Resolver, p Part) (*httpx.Call, error) {
	compose, ok := services[n.Spec.Type]
	if !ok {
		return nil, fmt.Errorf("type %q is not one of telegram, signal, slack, ntfy, webhook, email", n.Spec.Type)
	}
	t, err := resolve(ctx, n, secrets)
	if err != nil {
		return nil, err
	}
	address, body, err := compose(t, p)
	if err != nil {
		return nil, fmt.Errorf("type %s %w", t.Type, err)
	}
	call, err := t.newCall(ctx, http.MethodPost, address, body)
	if err == nil && t.Type == "ntfy" && len(p.Buttons) > 0 {
		call.Header.Set("Actions", ntfyActions(p.Buttons))
		for _, b := range p.Buttons {
			call.Hide(b.Link)
		}
	}
	return call, err
}

// newCall sends a string as plain text, and any other body as JSON.
func (t target) newCall(ctx context.Context, method, address string, body any) (*httpx.Call, error) {
	contentType := plainText
	text, isText := body.(string)
	if !isText {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		contentType, text = "application/json", string(encoded)
	}
	call, err := httpx.NewCall(ctx, method, address, t.headers, text)
	if err != nil {
		return nil, err
	}
	call.Default("Content-Type", contentType)
	if t.token != "" && t.Type != "telegram" {
		call.Default("Authorization", "Bearer "+t.token)
	}
	call.Hide(t.token, t.topic, t.url)
	if !t.URL.Secret.IsZero() {
		call.Hide(call.URL.Hostname())
	}
	return call, nil
}

func resolve(ctx context.Context, n *api.Notifier, secrets *secret.Resolver) (target, error) {
	t := target{NotifierSpec: n.Spec}
	for _, field := range []struct {
		name string
		from api.Value
		into *string
	}{
		{"token", api.Value{Secret: t.Token}, &t.token},
		{"appToken", api.Value{Secret: t.AppToken}, &t.appToken},
		{"url", t.URL, &t.url},
		{"apiUrl", t.APIURL, &t.apiURL},
		{"topic", t.Topic, &t.topic},
	} {
		value, err := secrets.Value(ctx, field.from, n.Origin.BaseDir)
		if err != nil {
			return t, fmt.Errorf("%s: %w", field.name, err)
		}
		*field.into = strings.TrimSpace(value)
		if *field.into == "" && !field.from.IsZero() {
			return t, fmt.Errorf("%s is empty; is a variable in it unset?", field.name)
		}
	}
	if t.url != "" && (t.apiURL != "" || t.topic != "") {
		return t, errors.New("url is the whole address, so apiUrl and topic cannot be set beside it")
	}
	headers, err := secrets.Values(ctx, t.Headers, n.Origin.BaseDir)
	if err != nil {
		return t, fmt.Errorf("header %w", err)
	}
	t.headers = headers
	return t, nil
}

func (t target) base(fallback string) string {
	return strings.TrimRight(cmp.Or(t.apiURL, fallback), "/")
}

func signal(t target, p Part) (string, any, error) {
	switch {
	case t.From == "" || (t.To == "") == (t.GroupID == ""):
		return "", nil, errors.New("needs from, and exactly one of to and groupId")
	case t.GroupID != "" && !strings.HasPrefix(t.GroupID, "group."):
		return "", nil, errors.New(`needs a groupId that starts with "group.", as /v1/groups lists it`)
	}
	return t.base("http://127.0.0.1:8080") + "/v2/send", struct {
		Message    string   `json:"message"`
		Number     string   `json:"number"`
		Recipients []string `json:"recipients"`
	}{p.Text, t.From, []string{cmp.Or(t.To, t.GroupID)}}, nil
}

func ntfy(t target, p Part) (string, any, error) {
	if t.url == "" && t.topic == "" {
		return "", nil, errors.New("needs url or topic")
	}
	return cmp.Or(t.url, t.base("https://ntfy.sh")+"/"+url.PathEscape(t.topic)), p.Text, nil
}

func webhook(t target, p Part) (string, any, error) {
	if t.url == "" {
		return "", nil, errors.New("needs url")
	}
	return t.url, struct {
		Agent string   `json:"agent"`
		Tags  []string `json:"tags"`
		Text  string   `json:"text"`
	}{p.Agent, append([]string{}, p.Tags...), p.Text}, nil
}
