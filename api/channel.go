package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Channel takes messages and approvals from a Notifier's service.
type Channel = Resource[ChannelSpec, ChannelStatus]

// ChannelSpec says who may write, and what becomes of their messages.
type ChannelSpec struct {
	Notifier string   `json:"notifier" refers:"Notifier" required:"true" doc:"The Notifier to listen on, of type telegram, slack or ntfy."`
	Allow    []string `json:"allow,omitempty" doc:"The ids of those who may write and decide. Required, except with ntfy, which has no senders."`
	Agent    string   `json:"agent,omitempty" refers:"Agent" doc:"The Agent that answers. With neither this nor queue, the Channel only takes approvals."`
	Queue    string   `json:"queue,omitempty" refers:"Queue" doc:"The queue that takes the messages instead."`
	URL      string   `json:"url,omitempty" doc:"ntfy: the address at which the phone reaches this server, for the links of the buttons."`
	Suspension
}

// ChannelStatus is who has written.
type ChannelStatus struct {
	Status
	Messages int64           `json:"messages" doc:"Messages taken so far."`
	Refused  []RefusedSender `json:"refused,omitempty" doc:"The last ten senders who are not in allow, the newest first."`
}

// RefusedSender is someone who has written to a [Channel], or pressed one of its buttons, and is not allowed to.
type RefusedSender struct {
	ID   string    `json:"id" doc:"What allow would have to list."`
	Name string    `json:"name,omitempty" doc:"What the sender calls themselves."`
	Last time.Time `json:"last" doc:"When they last tried."`
}

func (s *ChannelSpec) validate(c *checker) {
	c.queue("spec.queue", s.Queue)
	c.url("spec.url", s.URL)
	if strings.ContainsAny(s.URL, "{?#") {
		c.fail("spec.url", "must be a plain address, such as https://leather.example.com")
	}
	if s.URL != "" {
		c.unused("spec", "url, as ntfy has no senders and takes no messages",
			use{"allow", len(s.Allow) > 0}, use{"agent", s.Agent != ""}, use{"queue", s.Queue != ""})
		return
	}
	if s.Agent != "" && s.Queue != "" {
		c.fail("spec.queue", "cannot be set together with agent")
	}
	if len(s.Allow) == 0 {
		c.fail("spec.allow", `is required, or for ntfy url; to find your id, allow ["0"], write to the bot, and describe the Channel`)
	}
	for i, id := range s.Allow {
		if id == "" || strings.Trim(id, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			c.fail(fmt.Sprintf("spec.allow[%d]", i), "%q is not a sender's id, such as 12345 on Telegram or U0123ABCD on Slack", id)
		}
	}
}

func (s *ChannelSpec) validateIn(c *checker, cat Catalog) {
	n := Lookup[*Notifier](cat, KindNotifier, s.Notifier)
	if n == nil {
		return
	}
	variant := "a Notifier of type " + n.Spec.Type
	switch n.Spec.Type {
	case "ntfy":
		c.needed("spec", variant, use{"url", s.URL != ""})
	case "telegram", "slack":
		c.unused("spec", variant, use{"url", s.URL != ""})
	default:
		c.fail("spec.notifier", "%s is of type %s, but only telegram, slack and ntfy can be listened on", n.Ref(), n.Spec.Type)
	}
	if n.Spec.Type == "slack" && (n.Spec.AppToken.IsZero() || !n.Spec.URL.IsZero()) {
		c.fail("spec.notifier", "%s needs token, appToken and channel, and no url, to be listened on", n.Ref())
	}
}

func (s *ChannelSpec) references(refs *referenceList) {
	refs.need("spec.notifier", KindNotifier, s.Notifier)
	refs.need("spec.agent", KindAgent, s.Agent)
}

func (s *ChannelSpec) writes() []QueueField { return []QueueField{{"spec.queue", s.Queue}} }

func channelStage(c *Channel, _ Catalog) Stage {
	return Stage{Detail: "on " + c.Spec.Notifier, Agent: c.Spec.Agent, Figures: Figures{Done: c.Status.Messages}}
}

var channelKind = &Kind{
	Name: KindChannel, make: func() Named { return new(Channel) },
	Doc:   "Takes messages and approvals from a Notifier's service.",
	Works: true, FlowOrder: 3, stage: stageFunc(channelStage),
	Runs: func(obj Object) (agent, lifecycle string) { return obj.(*Channel).Spec.Agent, "" },
	Columns: []Column{
		column("NOTIFIER", func(c *Channel) string { return c.Spec.Notifier }),
		column("FOR", func(c *Channel) string { return cmp.Or(c.Spec.Agent, c.Spec.Queue, "approvals") }),
		countColumn("MESSAGES", func(c *Channel) int64 { return c.Status.Messages }),
	},
}
