package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Webhook is an endpoint that takes signed requests and hands them to the routes.
type Webhook = Resource[WebhookSpec, WebhookStatus]

// WebhookSpec is how a sender is recognised.
type WebhookSpec struct {
	Source       string   `json:"source,omitempty" refers:"origin" doc:"The source that routes match on. Default: the webhook's name."`
	Scheme       string   `json:"scheme,omitempty" default:"github" enum:"github|gitea|forgejo|gitlab|slack|stripe|standard|bearer" doc:"How requests are signed."`
	Secret       Secret   `json:"secret,omitzero" doc:"The signing secret or token. Without one the webhook is not ready."`
	Path         string   `json:"path,omitempty" doc:"The URL path. Default: /webhooks/NAME."`
	MaxBodyBytes int64    `json:"maxBodyBytes,omitempty" default:"26214400" doc:"A larger body gets 413. Of a form, the payload in it counts."`
	Sync         []string `json:"sync,omitempty" refers:"Source" doc:"The Sources that each delivery syncs at once, as for a push to their repository."`
	Suspension
}

// WebhookStatus is what the endpoint has taken.
type WebhookStatus struct {
	Status
	Accepted int64 `json:"accepted" doc:"Deliveries stored."`
	Rejected int64 `json:"rejected" doc:"Requests refused."`
	Unrouted int64 `json:"unrouted,omitempty" doc:"Deliveries that no route took."`
}

func (s *WebhookStatus) clearCounters() { *s = WebhookStatus{Status: s.Status} }

// WebhookPath returns the URL path at which w listens.
func WebhookPath(w *Webhook) string { return cmp.Or(w.Spec.Path, "/webhooks/"+w.Name) }

// maxHideBytes keeps a body well inside what the store can hold in one value.
const maxHideBytes = 256 << 20

func (s *WebhookSpec) validate(c *checker) {
	if s.Path != "" && !strings.HasPrefix(s.Path, "/") {
		c.fail("spec.path", "must start with /")
	}
	for i, name := range s.Sync {
		c.name(fmt.Sprintf("spec.sync[%d]", i), name)
	}
	if s.MaxBodyBytes > maxHideBytes {
		c.fail("spec.maxBodyBytes", "cannot be more than 256 MiB")
	}
}

// WebhookSource returns the source that routes match on.
func WebhookSource(w *Webhook) string { return cmp.Or(w.Spec.Source, w.Name) }

func webhookStage(w *Webhook, cat Catalog) Stage {
	stage := Stage{Detail: WebhookPath(w), Figures: Figures{Done: w.Status.Accepted}}
	matches := func(r Object) bool { return r.(*Route).Spec.Match.Source == WebhookSource(w) }
	if len(w.Spec.Sync) == 0 && !slices.ContainsFunc(cat.List(KindRoute), matches) {
		stage.Warning = "no Route matches the source " + WebhookSource(w)
	}
	return stage
}

var webhookKind = &Kind{
	Name: KindWebhook, make: func() Named { return new(Webhook) },
	Doc:   "An endpoint that takes signed requests and hands them to the routes.",
	Works: true, FlowOrder: 1, stage: stageFunc(webhookStage),
	Columns: []Column{
		column("PATH", WebhookPath),
		column("SCHEME", func(w *Webhook) string { return w.Spec.Scheme }),
		column("SOURCE", WebhookSource),
		countColumn("ACCEPTED", func(w *Webhook) int64 { return w.Status.Accepted }),
		countColumn("REJECTED", func(w *Webhook) int64 { return w.Status.Rejected }),
		countColumn("UNROUTED", func(w *Webhook) int64 { return w.Status.Unrouted }),
	},
}
