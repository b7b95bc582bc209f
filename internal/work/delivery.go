package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"leather/api"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// delivery is the payload of an outbox item. Secrets in it are references.
type delivery struct {
	Type  string  `json:"type"`
	Agent string  `json:"agent,omitempty"`
	Owner api.Ref `json:"owner,omitzero"`
	Run   string  `json:"run,omitempty"`
	Text  string  `json:"text,omitempty"`
	// Node has the files and secrets that it needs, and makes it for as long as it lives. Empty is any node.
	Node string `json:"node,omitempty"`
	// Path is the file, the artifact directory, or the base directory of an HTTP output's secrets.
	Path     string               `json:"path,omitempty"`
	Artifact string               `json:"artifact,omitempty"`
	Notifier string               `json:"notifier,omitempty"`
	Tags     []string             `json:"tags,omitempty"`
	URL      api.Value            `json:"url,omitzero"`
	Method   string               `json:"method,omitempty"`
	Headers  map[string]api.Value `json:"headers,omitempty"`
}

var errNoNotifier = errors.New("is missing or not ready")

// courier carries the deliveries of one outbox queue.
type courier struct {
	*Engine
	// partsSent of the delivery partial have arrived, and are not sent again by this process.
	partial   string
	partsSent int
	// confirm, if set, is asked before each thing that it sends.
	confirm func(context.Context) error
}

func (c *courier) carry(ctx context.Context, it *store.Item) (d delivery, err error) {
	if err := json.Unmarshal(it.Payload, &d); err != nil {
		return d, err
	}
	if err := c.mayAct(ctx); err != nil {
		return d, err
	}
	switch d.Type {
	case api.OutputFile:
		return d, writeFile(d.Path, d.Text)
	case api.OutputArtifact:
		return d, c.mirror(ctx, d)
	case api.OutputHTTP:
		return d, c.post(ctx, d, it.ID)
	case api.OutputNotify:
		return d, c.notify(ctx, d, it.ID)
	}
	return d, fmt.Errorf("unknown type of delivery %q", d.Type)
}

func (c *courier) mayAct(ctx context.Context) error {
	if c.confirm == nil {
		return nil
	}
	return c.confirm(ctx)
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// It must be on disk before the outbox forgets it. It is not renamed into place, as path may be a link or a device.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

func (c *courier) post(ctx context.Context, d delivery, key string) error {
	url, err := c.Secrets.Value(ctx, d.URL, d.Path)
	if err != nil {
		return fmt.Errorf("url: %w", err)
	}
	headers, err := c.Secrets.Values(ctx, d.Headers, d.Path)
	if err != nil {
		return fmt.Errorf("header %w", err)
	}
	return notify.Post(ctx, notify.Request{Method: d.Method, URL: url, Headers: headers, Body: d.Text, Key: key})
}

func (c *courier) readyNotifier(name string) *api.Notifier {
	n := api.Lookup[*api.Notifier](c.Catalog, api.KindNotifier, name)
	// A command's Notifier has no status: sending finds out what it lacks.
	if n == nil || api.IsSuspended(n) || n.Status.Condition(api.Ready) != nil && !api.IsReady(n) {
		return nil
	}
	return n
}

func (c *courier) notify(ctx context.Context, d delivery, key string) error {
	n := c.readyNotifier(d.Notifier)
	if n == nil {
		return fmt.Errorf("notifier/%s %w", d.Notifier, errNoNotifier)
	}
	if c.partial != key {
		c.partial, c.partsSent = key, 0
	}
	parts := notify.Parts(n.Spec.Type, notify.Message{Agent: d.Agent, Tags: d.Tags, Text: d.Text})
	for ; c.partsSent < len(parts); c.partsSent++ {
		if c.partsSent > 0 {
			if err := c.mayAct(ctx); err != nil {
				return err
			}
		}
		part := notify.Part{Agent: d.Agent, Tags: d.Tags, Text: parts[c.partsSent], Key: fmt.Sprintf("%s-%d", key, c.partsSent+1)}
		if err := notify.Send(ctx, n, c.Secrets, part); err != nil {
			return fmt.Errorf("notifier/%s: %w", n.Name, err)
		}
	}
	return nil
}
