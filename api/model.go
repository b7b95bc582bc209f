package api

import "strconv"

// Model is a model endpoint: admission to it, and its health.
type Model = Resource[ModelSpec, ModelStatus]

// The providers of a [Model].
const (
	ProviderOpenAI    = "openai"
	ProviderAnthropic = "anthropic"
	ProviderFixture   = "fixture"
	ProviderEcho      = "echo"
)

// DefaultContextWindow is the window of a Model of which neither the user nor its server tells.
const DefaultContextWindow = 8192

// ModelSpec is where a model is served and how it is shared.
type ModelSpec struct {
	Provider           string      `json:"provider,omitempty" default:"openai" enum:"openai|anthropic|fixture|echo" doc:"The wire format. fixture replays a file, and echo answers with the prompt."`
	Endpoint           Value       `json:"endpoint,omitzero" doc:"The base URL, with or without /v1. Default: http://localhost:11434, or Anthropic's own."`
	Model              string      `json:"model,omitempty" doc:"The model id, unless an Agent gives its own."`
	APIKey             Secret      `json:"apiKey,omitzero" doc:"The API key."`
	Stream             bool        `json:"stream,omitempty" doc:"Ask for streamed replies."`
	Vision             *bool       `json:"vision,omitempty" doc:"Whether the model can see pictures. Default: what the server says, or else it is tried."`
	Concurrency        int         `json:"concurrency,omitempty" doc:"Calls in flight, shared by all users. The server's slots, where it tells them, are the default and the most; otherwise 0 is unlimited."`
	IdleTimeout        Duration    `json:"idleTimeout,omitempty" doc:"How long a call may go with no part of its reply arriving. Default: from 5m to 2h, by the size of the calls in flight."`
	Fallback           string      `json:"fallback,omitempty" refers:"Model" doc:"A Model that takes the calls while this one is down."`
	ContextWindow      int         `json:"contextWindow,omitempty" doc:"The tokens that one request may hold, reply included, if the server has as many. Default: what the server says, or else 8192."`
	CompletionReserve  int         `json:"completionReserve,omitempty" default:"1024" doc:"Tokens kept free for the reply."`
	ReasoningReserve   int         `json:"reasoningReserve,omitempty" doc:"Further tokens kept free for thinking."`
	SummarizeThreshold float64     `json:"summarizeThreshold,omitempty" default:"0.85" doc:"The share of the budget at which a conversation is summarised."`
	Temperature        *float64    `json:"temperature,omitempty" doc:"From 0 to 2, for agents that set none."`
	Fixture            string      `json:"fixture,omitempty" doc:"The JSON Lines file that provider fixture replays."`
	StandIn            string      `json:"standIn,omitempty" doc:"What answers until an endpoint, a model id or another provider is given: echo, or a file for provider fixture. It lets a pack run before its values are set."`
	Record             string      `json:"record,omitempty" doc:"A file to which replies are written in that format."`
	Budget             DailyBudget `json:"budget,omitzero" doc:"Limits on what all its users spend together."`
	Prices             Prices      `json:"prices,omitzero" doc:"Prices, to show what runs cost."`
	Suspension
}

// Prices are per million tokens, in any one currency.
type Prices struct {
	Input  float64 `json:"input,omitempty" doc:"The price of a million prompt tokens."`
	Output float64 `json:"output,omitempty" doc:"The price of a million completion tokens."`
}

// Cost prices a number of tokens.
func (p Prices) Cost(u Usage) float64 {
	return (float64(u.PromptTokens)*p.Input + float64(u.CompletionTokens)*p.Output) / 1e6
}

// ModelStatus is what the server has told of the model, and what it has been used for today.
type ModelStatus struct {
	Status
	Server        string `json:"server,omitempty" doc:"The program that serves it, if known."`
	ContextWindow int    `json:"contextWindow,omitempty" doc:"The window in use: the spec's unless that is above the server's, else the server's, else 8192."`
	Slots         int    `json:"slots,omitempty" doc:"The calls that the server works on at once, if known."`
	Tools         *bool  `json:"tools,omitempty" doc:"Whether the model takes tools, if known."`
	Images        *bool  `json:"images,omitempty" doc:"Whether the model takes images, if known."`
	RunsToday     int64  `json:"runsToday" doc:"Runs started since local midnight."`
	TokensToday   int64  `json:"tokensToday" doc:"Tokens spent since local midnight."`
}

// ConcurrencyInUse returns a Model's limit on calls in flight: the one that is set, unless
// that is 0 or above the server's slots. Slots is 0 if unknown, and the result is 0 if unlimited.
func ConcurrencyInUse(set, slots int) int {
	if set == 0 || slots == 0 {
		return max(set, slots)
	}
	return min(set, slots)
}

// normalize turns a stand-in into the provider that it names, unless there is a real model to ask.
func (s *ModelSpec) normalize() {
	standIn := s.StandIn
	s.StandIn = ""
	if standIn == "" || s.Provider != ProviderOpenAI || !s.Endpoint.IsZero() || s.Model != "" {
		return
	}
	if standIn == ProviderEcho {
		s.Provider = ProviderEcho
	} else {
		s.Provider, s.Fixture = ProviderFixture, standIn
	}
	// These are for the server that is still to be named.
	s.APIKey, s.Stream, s.IdleTimeout = Secret{}, false, 0
}

func (s *ModelSpec) validate(c *checker) {
	c.url("spec.endpoint", s.Endpoint.Text)
	c.temperature(s.Temperature)
	if s.SummarizeThreshold > 1 {
		c.fail("spec.summarizeThreshold", "must be from 0 to 1")
	}
	variant := "provider " + s.Provider
	if s.Provider == ProviderFixture {
		c.needed("spec", variant, use{"fixture", s.Fixture != ""})
		c.unused("spec", variant, use{"record", s.Record != ""})
	} else {
		c.unused("spec", variant, use{"fixture", s.Fixture != ""})
	}
	if s.Provider == ProviderFixture || s.Provider == ProviderEcho {
		c.unused("spec", variant, use{"endpoint", !s.Endpoint.IsZero()}, use{"apiKey", !s.APIKey.IsZero()}, use{"stream", s.Stream})
		c.unused("spec", variant, use{"idleTimeout", s.IdleTimeout != 0})
	}
}

func (s *ModelSpec) references(refs *referenceList) {
	refs.need("spec.fallback", KindModel, s.Fallback)
}

func (s *ModelStatus) clearCounters() { s.RunsToday, s.TokensToday = 0, 0 }

var modelKind = &Kind{
	Name: KindModel, make: func() Named { return new(Model) },
	Doc: "A model endpoint: admission to it, and its health.",
	Columns: []Column{
		column("PROVIDER", func(m *Model) string { return m.Spec.Provider }),
		column("MODEL", func(m *Model) string { return m.Spec.Model }),
		column("CONCURRENCY", func(m *Model) string { return limit(ConcurrencyInUse(m.Spec.Concurrency, m.Status.Slots)) }),
		countColumn("TOKENS TODAY", func(m *Model) int64 { return m.Status.TokensToday }),
		wide(column("ENDPOINT", func(m *Model) string { return m.Spec.Endpoint.String() })),
		wide(column("FALLBACK", func(m *Model) string { return m.Spec.Fallback })),
		wide(column("WINDOW", func(m *Model) string { return knownCount(m.Status.ContextWindow) })),
		wide(column("SLOTS", func(m *Model) string { return knownCount(m.Status.Slots) })),
		wide(column("TOOLS", func(m *Model) string { return knownFlag(m.Status.Tools) })),
		wide(column("IMAGES", func(m *Model) string { return knownFlag(m.Status.Images) })),
	},
}

// knownCount shows a number for which 0 is unknown.
func knownCount(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// knownFlag shows a flag for which nil is unknown.
func knownFlag(flag *bool) string {
	switch {
	case flag == nil:
		return ""
	case *flag:
		return "yes"
	}
	return "no"
}
