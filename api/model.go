package api

// Model is a model endpoint: admission to it, and its health.
type Model = Resource[ModelSpec, ModelStatus]

// The providers of a [Model].
const (
	ProviderOpenAI    = "openai"
	ProviderAnthropic = "anthropic"
	ProviderFixture   = "fixture"
	ProviderEcho      = "echo"
)

// ModelSpec is where a model is served and how it is shared.
type ModelSpec struct {
	Provider           string      `json:"provider,omitempty" default:"openai" enum:"openai|anthropic|fixture|echo" doc:"The wire format. fixture replays a file, and echo answers with the prompt."`
	Endpoint           string      `json:"endpoint,omitempty" doc:"The base URL, with or without /v1. Default: http://localhost:11434, or Anthropic's own."`
	Model              string      `json:"model,omitempty" doc:"The model id, unless an Agent gives its own."`
	APIKey             Secret      `json:"apiKey,omitzero" doc:"The API key."`
	Stream             bool        `json:"stream,omitempty" doc:"Ask for streamed replies."`
	Concurrency        int         `json:"concurrency,omitempty" doc:"Calls in flight, shared by all users; 0 is unlimited."`
	Fallback           string      `json:"fallback,omitempty" doc:"A Model that takes the calls while this one is down."`
	ContextWindow      int         `json:"contextWindow,omitempty" default:"8192" doc:"The tokens that one request may hold, reply included."`
	CompletionReserve  int         `json:"completionReserve,omitempty" default:"1024" doc:"Tokens kept free for the reply."`
	ReasoningReserve   int         `json:"reasoningReserve,omitempty" doc:"Further tokens kept free for thinking."`
	SummarizeThreshold float64     `json:"summarizeThreshold,omitempty" default:"0.85" doc:"The share of the budget at which a conversation is summarised."`
	Temperature        *float64    `json:"temperature,omitempty" doc:"From 0 to 2, for agents that set none."`
	Fixture            string      `json:"fixture,omitempty" doc:"The JSON Lines file that provider fixture replays."`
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

// ModelStatus is what the model has been used for today.
type ModelStatus struct {
	Status
	RunsToday   int64 `json:"runsToday" doc:"Runs started since local midnight."`
	TokensToday int64 `json:"tokensToday" doc:"Tokens spent since local midnight."`
}

func (s *ModelSpec) validate(c *checker) {
	c.url("spec.endpoint", s.Endpoint)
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
		c.unused("spec", variant, use{"endpoint", s.Endpoint != ""}, use{"apiKey", !s.APIKey.IsZero()}, use{"stream", s.Stream})
	}
}

var modelKind = &Kind{
	Name: KindModel, make: func() Named { return new(Model) },
	Doc: "A model endpoint: admission to it, and its health.",
	Columns: []Column{
		column("PROVIDER", func(m *Model) string { return m.Spec.Provider }),
		column("MODEL", func(m *Model) string { return m.Spec.Model }),
		column("CONCURRENCY", func(m *Model) string { return limit(m.Spec.Concurrency) }),
		countColumn("TOKENS TODAY", func(m *Model) int64 { return m.Status.TokensToday }),
		wide(column("ENDPOINT", func(m *Model) string { return m.Spec.Endpoint })),
		wide(column("FALLBACK", func(m *Model) string { return m.Spec.Fallback })),
	},
}
