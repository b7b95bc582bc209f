package api

// Notifier is a place to send answers and alerts.
type Notifier = Resource[NotifierSpec, NotifierStatus]

// NotifierSpec is a messaging service, and an address on it. What a type lacks
// makes the Notifier not ready; it is no load error.
type NotifierSpec struct {
	Type     string           `json:"type" required:"true" enum:"telegram|signal|slack|ntfy|webhook|email" doc:"The service."`
	APIURL   Value            `json:"apiUrl,omitzero" doc:"telegram, signal, ntfy, and slack with a token: the service's base URL."`
	URL      Value            `json:"url,omitzero" doc:"webhook, a Slack incoming webhook, or an ntfy topic: the address to post to."`
	Token    Secret           `json:"token,omitzero" doc:"The bot token or bearer token."`
	AppToken Secret           `json:"appToken,omitzero" doc:"slack: the app-level token, with which a Channel listens by Socket Mode."`
	ChatID   string           `json:"chatId,omitempty" doc:"telegram: the chat."`
	From     string           `json:"from,omitempty" doc:"signal: the sending number. email: the sender's address."`
	To       string           `json:"to,omitempty" doc:"signal: the receiving number. email: the recipients, separated by commas."`
	GroupID  string           `json:"groupId,omitempty" doc:"signal: the receiving group."`
	Channel  string           `json:"channel,omitempty" doc:"slack with a token: the channel."`
	Topic    Value            `json:"topic,omitzero" doc:"ntfy without url: the topic."`
	SMTP     *MailServer      `json:"smtp,omitempty" doc:"email: the server to send through."`
	Subject  string           `json:"subject,omitempty" doc:"email: a template for the subject. Default: that of the mail that is answered, or else the agent's name and the first line."`
	Reply    bool             `json:"reply,omitempty" doc:"email: send to whoever wrote the mail that the item came from, in place of to."`
	Headers  map[string]Value `json:"headers,omitempty" doc:"Further request headers."`
	Alerts   *Alerts          `json:"alerts,omitempty" doc:"Incidents to announce, once when they begin and once when they clear."`
	Suspension
}

// The incidents that a Notifier can subscribe to.
const (
	AlertNotReady        = "NotReady"
	AlertDeadLetter      = "DeadLetter"
	AlertBudgetExhausted = "BudgetExhausted"
	AlertNoSuccess       = "NoSuccess"
	AlertHookFailed      = "HookFailed"
	AlertRolloutFailed   = "RolloutFailed"
	AlertApproval        = "Approval"
)

// Alerts is a Notifier's subscription.
type Alerts struct {
	Events       []string `json:"events" required:"true" enum:"NotReady|DeadLetter|BudgetExhausted|NoSuccess|HookFailed|RolloutFailed|Approval" doc:"The incidents to announce."`
	NotReadyFor  Duration `json:"notReadyFor,omitempty" default:"5m" doc:"NotReady: how long a resource must have been so."`
	NoSuccessFor Duration `json:"noSuccessFor,omitempty" default:"25h" doc:"NoSuccess: how long a Lifecycle must have gone without one."`
}

// NotifierStatus is what waits to be sent.
type NotifierStatus struct {
	Status
	Pending int `json:"pending" doc:"Messages in the outbox."`
}

func (s *NotifierSpec) validate(c *checker) {
	c.url("spec.apiUrl", s.APIURL.Text)
	c.url("spec.url", s.URL.Text)
	c.unused("spec", "type "+s.Type,
		use{"chatId", s.ChatID != "" && s.Type != "telegram"},
		use{"from", s.From != "" && s.Type != "signal" && s.Type != "email"},
		use{"to", s.To != "" && s.Type != "signal" && s.Type != "email"},
		use{"groupId", s.GroupID != "" && s.Type != "signal"},
		use{"channel", s.Channel != "" && s.Type != "slack"},
		use{"appToken", !s.AppToken.IsZero() && s.Type != "slack"},
		use{"topic", !s.Topic.IsZero() && s.Type != "ntfy"},
		use{"url", !s.URL.IsZero() && (s.Type == "telegram" || s.Type == "signal")},
		use{"apiUrl", !s.APIURL.IsZero() && s.Type == "webhook"},
		use{"smtp", s.SMTP != nil && s.Type != "email"},
		use{"subject", s.Subject != "" && s.Type != "email"},
		use{"reply", s.Reply && s.Type != "email"},
	)
	if s.Type == "email" {
		s.validateEmail(c)
	}
}

func notifierStage(n *Notifier, _ Catalog) Stage {
	return Stage{Figures: Figures{Depth: n.Status.Pending}, OnlyLinked: true}
}

var notifierKind = &Kind{
	Name: KindNotifier, make: func() Named { return new(Notifier) },
	Doc: "A place to send answers and alerts.",
	// Whoever knows its address can post to it.
	Sensitive: []string{"spec.url", "spec.topic"},
	stage:     stageFunc(notifierStage),
	Columns: []Column{
		column("TYPE", func(n *Notifier) string { return n.Spec.Type }),
		countColumn("PENDING", func(n *Notifier) int { return n.Status.Pending }),
	},
}
