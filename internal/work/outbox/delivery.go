package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// Delivery is the payload of an outbox item. Secrets in it are references.
type Delivery struct {
	Type  string  `json:"type"`
	Agent string  `json:"agent,omitempty"`
	Owner api.Ref `json:"owner,omitzero"`
	Run   string  `json:"run,omitempty"`
	Text  string  `json:"text,omitempty"`
	// AnsweredAt orders the answers that go to one file. It is zero in a store of format 3.
	AnsweredAt time.Time `json:"answeredAt,omitzero"`
	// Node has the files and secrets that it needs, and makes it for as long as it lives. Empty is any node.
	Node string `json:"node,omitempty"`
	// Path is the file, the artifact directory, or the base directory of an HTTP output's secrets.
	Path     string   `json:"path,omitempty"`
	Artifact string   `json:"artifact,omitempty"`
	Notifier string   `json:"notifier,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	// Data is in the place of Text if that is not UTF-8, which JSON cannot hold.
	Data      []byte `json:"data,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Append    bool   `json:"append,omitempty"`
	Heading   string `json:"heading,omitempty"`
	// Request is as the output spells it, and Values has what its placeholders stand for.
	api.Request
	Values expr.Recording `json:"values,omitempty"`
	// Markdown says that Text is a model's own, whose styles a message keeps where its service can show them.
	Markdown bool `json:"markdown,omitempty"`
	// Subject is filled in from an email Notifier's template. Thread is that of the mail which the item came from, if any.
	Subject string           `json:"subject,omitempty"`
	Thread  *document.Thread `json:"thread,omitempty"`
	// Chat is set in a message of a Channel.
	Chat *Chat `json:"chat,omitempty"`
}

// SetContent sets what a file or a request holds.
func (d *Delivery) SetContent(content string) {
	if utf8.ValidString(content) {
		d.Text = content
	} else {
		d.Data = []byte(content)
	}
}

// Content returns what [Delivery.SetContent] has set.
func (d Delivery) Content() string { return d.Text + string(d.Data) }

// ArtifactFiles is the scope in which the store has seen each artifact that has
// a file, so that the file is never imported, even once the record has expired.
const ArtifactFiles = "artifact files"

// Item returns the delivery as an item for the queue of a target. Those with one type and target leave in order.
func (d Delivery) Item(target string) api.Item {
	payload, _ := json.Marshal(d) // All its fields encode.
	return api.Item{ID: store.NewID("delivery"), Queue: Queue(d.Type, target), Agent: d.Agent, Payload: payload}
}

var errNoNotifier = errors.New("is missing or not ready")

// sender makes the deliveries of one queue.
type sender struct {
	store         *store.Store
	catalog       api.Catalog
	secrets       *secret.Resolver
	guarded       *http.Client
	writeArtifact func(dir string, a *api.Artifact) error
	// confirm is asked before each thing that is sent.
	confirm func(context.Context) error
	// posted are the parts of the delivery partial that have arrived, and are not sent again by this process.
	partial string
	posted  []notify.Posted
}

func (o *Outbox) newSender() *sender {
	always := func(context.Context) error { return nil }
	return &sender{
		store: o.Store, catalog: o.Catalog, secrets: o.Secrets, guarded: o.Guarded, writeArtifact: o.WriteArtifact, confirm: always,
	}
}

// send makes a delivery, and adds to effects what must be stored as the outbox forgets it.
func (s *sender) send(ctx context.Context, it *store.Item, effects *store.Effects) (d Delivery, err error) {
	if err := json.Unmarshal(it.Payload, &d); err != nil {
		return d, err
	}
	if err := s.confirm(ctx); err != nil {
		return d, err
	}
	switch d.Type {
	case api.OutputFile:
		if d.Append {
			return d, s.appendAnswer(ctx, d, it.ID)
		}
		return d, s.writeAnswer(ctx, d, effects)
	case api.OutputArtifact:
		return d, s.writeArtifactFile(ctx, d)
	case api.OutputHTTP:
		return d, s.post(ctx, d, it.ID)
	case api.OutputNotify:
		return d, s.notify(ctx, d, it.ID, effects)
	}
	return d, fmt.Errorf("unknown type of delivery %q", d.Type)
}

func (s *sender) writeArtifactFile(ctx context.Context, d Delivery) error {
	a, err := s.store.Read(context.WithoutCancel(ctx)).Artifact(d.Artifact)
	if errors.Is(err, store.ErrNotFound) {
		return nil // It has expired meanwhile.
	}
	if err != nil {
		return err
	}
	return s.writeArtifact(d.Path, a)
}

func (s *sender) readyNotifier(name string) *api.Notifier {
	n := api.Lookup[*api.Notifier](s.catalog, api.KindNotifier, name)
	// A command's Notifier has no status: sending finds out what it lacks.
	if n == nil || api.IsSuspended(n) || n.Status.Condition(api.Ready) != nil && !api.IsReady(n) {
		return nil
	}
	return n
}

func (s *sender) notify(ctx context.Context, d Delivery, key string, effects *store.Effects) error {
	n := s.readyNotifier(d.Notifier)
	if n == nil {
		return fmt.Errorf("notifier/%s %w", d.Notifier, errNoNotifier)
	}
	if n.Spec.Type == notify.Email {
		return s.mail(ctx, n, d, key, effects)
	}
	if s.partial != key {
		s.partial, s.posted = key, nil
	}
	if done, err := s.closeButtons(ctx, n, d, effects); done || err != nil {
		return err
	}
	parts, err := s.parts(ctx, n, d)
	if err != nil {
		return err
	}
	for i := len(s.posted); i < len(parts); i++ {
		if i > 0 {
			if err := s.confirm(ctx); err != nil {
				return err
			}
		}
		parts[i].Key = fmt.Sprintf("%s-%d", key, i+1)
		posted, err := notify.Send(ctx, n, s.secrets, parts[i])
		if err != nil {
			return fmt.Errorf("notifier/%s: %w", n.Name, err)
		}
		s.posted = append(s.posted, posted)
	}
	s.rememberSent(effects, d, parts)
	return nil
}
