package config

import (
	"regexp"
	"strings"
	"time"

	"leather/api"
)

// setting is a row of the table. The key a_b is also the flag --a-b and the
// variable LEATHER_A_B.
type setting struct {
	key string
	// fallback is the default, in which <state_dir> stands for that setting.
	fallback string
	traits   trait
	kind     kind
	doc      string
}

type trait uint8

const (
	restart  trait = 0 // an edit waits for the next start
	live     trait = 1 << iota
	yamlOnly       // it has no flag or variable
	notYAML        // it cannot stand in config.yaml
)

func (s setting) is(t trait) bool { return s.traits&t != 0 }
func (s setting) flag() string    { return strings.ReplaceAll(s.key, "_", "-") }
func (s setting) env() string     { return "LEATHER_" + strings.ToUpper(s.key) }

// yamlAliases are further spellings of keys in config.yaml.
var yamlAliases = map[string]string{"replay_file": "replay", "replay_live_dir": "replay_live"}

// The order matters where a default depends on another setting: that one comes first.
var table = []setting{
	{"config", "~/.leather/config.yaml", notYAML, path(func(s *Settings) *string { return &s.ConfigFile }),
		"The settings file."},
	{"env_file", "<config directory>/.env", restart, path(func(s *Settings) *string { return &s.EnvFile }),
		"A file of NAME=value lines, loaded beneath the real environment."},
	{"state_dir", "~/.leather/.state", restart, path(func(s *Settings) *string { return &s.StateDir }),
		"The directory of the store, and of this machine's socket, checkouts and caches."},
	{"store", "", restart, databaseURL(func(s *Settings) *string { return &s.Store }),
		"A postgres:// URL of a database that several machines share. Unset, the store is a file in state_dir."},
	{"node_name", "", restart, nodeName(func(s *Settings) *string { return &s.NodeName }),
		"This server's name among those that share a store. Unset, the host's, with a suffix if state_dir is set."},
	{"node_label", "", restart, labels(func(s *Settings) *map[string]string { return &s.NodeLabels }),
		"A KEY=VALUE that a nodeSelector can ask for. Can be repeated."},
	{"agent_dir", "~/.leather/agents", restart, path(func(s *Settings) *string { return &s.AgentDir }),
		"The directory of agents and lifecycles."},
	{"tool_dir", "", restart, path(func(s *Settings) *string { return &s.ToolDir }),
		"The directory of skills and toolsets."},
	{"skill_source", "", restart, list(func(s *Settings) *[]string { return &s.SkillSources }),
		"A directory that is searched for SKILL.md files. Can be repeated."},
	{"worker_dir", "", restart, path(func(s *Settings) *string { return &s.WorkerDir }),
		"The directory of workers."},
	{"mcp_servers_file", "~/.leather/mcp-servers.yaml", restart, path(func(s *Settings) *string { return &s.MCPServersFile }),
		"The list of MCP servers."},
	{"tannery", "", restart, path(func(s *Settings) *string { return &s.Tannery }),
		"The tannery file: webhooks, routes, queues and the directory of curings."},
	{"cache_dir", "<state_dir>/cache", restart, path(func(s *Settings) *string { return &s.CacheDir }),
		"The directory of cached answers."},

	{"llm_provider", api.ProviderOpenAI, live, oneOf(func(s *Settings) *string { return &s.LLMProvider },
		api.ProviderOpenAI, api.ProviderAnthropic, api.ProviderFixture, api.ProviderEcho),
		"The model's wire format: openai, anthropic, fixture or echo."},
	{"llm_endpoint", "http://localhost:11434", live, webURL(func(s *Settings) *string { return &s.LLMEndpoint }),
		"The model's base URL, with or without /v1. Provider anthropic defaults to Anthropic's own."},
	{"llm_api_key", "", live, secretRef(func(s *Settings) *api.Secret { return &s.APIKey }),
		"The model's API key. In config.yaml it can be {env: NAME}, {file: PATH} or {pass: ENTRY}."},
	{"model", "", live, text(func(s *Settings) *string { return &s.ModelID }),
		"The model id, for agents that give none."},
	{"temperature", "", live, temperature(func(s *Settings) **float64 { return &s.Temperature }),
		"From 0 to 2, for agents that give none. Unset, none is sent."},
	{"llm_timeout", "", live, duration(func(s *Settings) *time.Duration { return &s.LLMTimeout }),
		"The time a whole run may take, for agents that give none. Unset, only a call that has gone silent is ended."},
	{"llm_fixture", "", live, path(func(s *Settings) *string { return &s.LLMFixture }),
		"A JSON Lines file of replies to replay instead of calling a model."},
	{"llm_record", "", live, path(func(s *Settings) *string { return &s.LLMRecord }),
		"A file to which the model's replies are written in that format."},
	{"max_tokens", "", live, count(func(s *Settings) *int { return &s.MaxTokens }, 1),
		"The tokens that one request may hold, reply included. Unset, what the server says, or else 8192."},
	{"completion_reserve", "1024", live, count(func(s *Settings) *int { return &s.CompletionReserve }, 1),
		"Tokens kept free for the reply."},
	{"reasoning_reserve", "0", live, count(func(s *Settings) *int { return &s.ReasoningReserve }, 0),
		"Further tokens kept free for thinking."},
	{"summarize_threshold", "0.85", live, positive(func(s *Settings) *float64 { return &s.SummarizeThreshold }, 1),
		"The share of max_tokens at which a conversation is summarised."},

	{"max_tool_rounds", "5", restart, count(func(s *Settings) *int { return &s.MaxToolRounds }, 1),
		"Model calls in one turn, for agents that give none."},
	{"tool_timeout", "600s", restart, duration(func(s *Settings) *time.Duration { return &s.ToolTimeout }),
		"The time one tool call may take; 0 is no limit."},
	{"default_toolsets", "", restart, list(func(s *Settings) *[]string { return &s.DefaultToolsets }),
		"Toolsets that every agent gets, separated by commas."},
	{"tools.rate_limits", "", yamlOnly, rateLimits(func(s *Settings) *map[string]string { return &s.RateLimits }),
		"For a host or an MCP server, the calls allowed: N/s, N/m or N/h."},
	{"hide_enabled", "false", restart, boolean(func(s *Settings) *bool { return &s.HideEnabled }),
		"Page every tool result longer than hide_page_size, not only one that would crowd the context."},
	{"hide_page_size", "", restart, count(func(s *Settings) *int { return &s.HidePageSize }, 1),
		"Bytes in a page of a tool result. Unset, 3800 with hide_enabled, and else fitted to the context."},
	{"notify.backends", "", yamlOnly | live, backends(),
		"Notifiers, each with a name and a type."},

	{"dangerous_command_confirm", "true", live, boolean(func(s *Settings) *bool { return &s.DangerousCommandConfirm }),
		"A built-in tool needs approval to run a dangerous command."},
	{"dangerous_command_patterns", "default", live, patterns(func(s *Settings) *[]*regexp.Regexp {
		return &s.DangerousCommandPatterns
	}),
		"Regular expressions for dangerous commands, one to a flag or line. The entry default is leather's own list."},
	{"fetch_allow_hosts", "", live, list(func(s *Settings) *[]string { return &s.FetchAllowHosts }),
		"Private hosts that fetch_page and fullArticle may reach, each as HOST, HOST:PORT or a CIDR range, separated by commas."},
	{"searxng_url", "", live, webURL(func(s *Settings) *string { return &s.SearXNGURL }),
		"The base URL of a SearXNG instance for web_search."},
	{"brave_api_key", "", live, secretRef(func(s *Settings) *api.Secret { return &s.BraveAPIKey }),
		"A Brave Search key for web_search, used unless searxng_url is set."},
	{"brave_url", "https://api.search.brave.com", live, webURL(func(s *Settings) *string { return &s.BraveURL }),
		"The base URL of Brave Search."},
	{"duckduckgo_url", "https://html.duckduckgo.com", live, webURL(func(s *Settings) *string { return &s.DuckDuckGoURL }),
		"The base URL of DuckDuckGo, which web_search uses if it has neither of the others."},

	{"system_prompt", "", restart, text(func(s *Settings) *string { return &s.SystemPrompt }),
		"Replaces the system prompt that chat and tasks have without --agent."},
	{"reasoning_effort", "", restart, text(func(s *Settings) *string { return &s.ReasoningEffort }),
		"Passed to the model in chat and tasks, such as low or high; none leaves it out."},
	{"max_iterations", "40", restart, count(func(s *Settings) *int { return &s.MaxIterations }, 1),
		"Tool rounds in a chat turn or a task, after which the model is asked to wrap up."},

	{"subagent_max_depth", "1", restart, count(func(s *Settings) *int { return &s.Subagents.MaxDepth }, 0),
		"How many levels of subagents a run may have below it; 0 is none."},
	{"subagent_max_children", "8", restart, count(func(s *Settings) *int { return &s.Subagents.MaxChildren }, 1),
		"The subagents of one parent that may be pending, queued or running at once."},
	{"subagent_max_parallel", "4", restart, count(func(s *Settings) *int { return &s.Subagents.MaxParallel }, 1),
		"The subagents of one parent that run at once."},
	{"subagent_timeout_seconds", "", restart, count(func(s *Settings) *int { return &s.Subagents.TimeoutSeconds }, 1),
		"The seconds that a subagent may run, waiting aside. Its parent can give it fewer. Unset, there is no limit."},
	{"subagent_max_iterations", "20", restart, count(func(s *Settings) *int { return &s.Subagents.MaxIterations }, 1),
		"A subagent's tool rounds in one turn."},
	{"subagent_max_result_chars", "8000", restart, count(func(s *Settings) *int { return &s.Subagents.MaxResultChars }, 1),
		"The characters of a subagent's answer that its parent gets."},
	{"subagent_max_aggregate_chars", "12000", restart, count(func(s *Settings) *int { return &s.Subagents.MaxAggregateChars }, 1),
		"The characters of all the answers in one read_subagent call."},
	{"subagent_model", "", restart, text(func(s *Settings) *string { return &s.Subagents.Model }),
		"The model id of subagents that are no declared Agent. Unset, the parent's."},
	{"subagent_reasoning_effort", "", restart, text(func(s *Settings) *string { return &s.Subagents.ReasoningEffort }),
		"Their reasoning effort; none leaves it out. Unset, the parent's."},

	{"scheduler_tick", "1m", restart, duration(func(s *Settings) *time.Duration { return &s.SchedulerTick }),
		"Accepted and not needed: schedules have exact timers."},
	{"max_concurrent_jobs", "4", restart, count(func(s *Settings) *int { return &s.MaxConcurrentJobs }, 1),
		"Scheduled runs in flight at once."},
	{"max_runs", "0", restart, count(func(s *Settings) *int { return &s.MaxRuns }, 0),
		"Runs of any kind in flight at once on this server, subagents aside; 0 is no limit."},
	{"run_duration", "0", restart, duration(func(s *Settings) *time.Duration { return &s.RunDuration }),
		"Stop serving after this long; 0 is never."},
	{"max_jobs", "0", restart, count(func(s *Settings) *int { return &s.MaxJobs }, 0),
		"Stop serving after this many firings and successful curing runs; 0 is never."},
	{"loop", "1", restart, count(func(s *Settings) *int { return &s.Loop }, 1),
		"How many times leather run runs its agent."},
	{"api", "false", restart, boolean(func(s *Settings) *bool { return &s.API }),
		"Serve the HTTP API and webhooks on api_addr."},
	{"api_addr", "127.0.0.1:7749", restart, text(func(s *Settings) *string { return &s.APIAddr }),
		"The HOST:PORT of the HTTP API."},
	{"webhook_addr", "", restart, text(func(s *Settings) *string { return &s.WebhookAddr }),
		"A HOST:PORT that serves only webhooks, /healthz and /readyz."},
	{"tls_addr", "", restart, text(func(s *Settings) *string { return &s.TLSAddr }),
		"A HOST:PORT that serves the HTTP API over TLS, as kubectl needs it."},
	{"tls_cert", "", restart, path(func(s *Settings) *string { return &s.TLSCert }),
		"The PEM certificate of tls_addr. Unset, a self-signed one is generated and kept."},
	{"tls_key", "", restart, path(func(s *Settings) *string { return &s.TLSKey }),
		"The PEM file of that certificate's key."},
	{"api_token", "", restart, secretRef(func(s *Settings) *api.Secret { return &s.APIToken }),
		"The token that the HTTP API asks for. Unset, one is generated and kept."},
	{"server", "", restart, webURL(func(s *Settings) *string { return &s.Server }),
		"The URL of a server to use instead of the local store."},
	{"token", "", restart, secretRef(func(s *Settings) *api.Secret { return &s.Token }),
		"The API token of that server."},
	{"server_ca", "", restart, path(func(s *Settings) *string { return &s.ServerCA }),
		"A PEM certificate to verify that server by. Unset, the system's and the state directory's own."},

	{"log_level", "info", restart, oneOf(func(s *Settings) *string { return &s.LogLevel }, "debug", "info", "warn", "error"),
		"The least that is logged: debug, info, warn or error."},
	{"log_format", "text", restart, oneOf(func(s *Settings) *string { return &s.LogFormat }, "text", "json"),
		"The form of log lines: text or json."},
	{"log_file", "", restart, path(func(s *Settings) *string { return &s.LogFile }),
		"A file to which the log is appended as well."},
	{"pretty", "false", restart, boolean(func(s *Settings) *bool { return &s.Pretty }),
		"On a terminal, show runs instead of the log."},
	{"pretty_mode", "all", restart, oneOf(func(s *Settings) *string { return &s.PrettyMode }, "all", "messages"),
		"What pretty shows: all, or only messages."},
	{"stats", "false", restart, boolean(func(s *Settings) *bool { return &s.Stats }),
		"Print token totals."},
	{"tokens_per_turn", "false", restart, boolean(func(s *Settings) *bool { return &s.TokensPerTurn }),
		"With pretty, show the tokens of each turn."},
	{"show_vars", "false", restart, boolean(func(s *Settings) *bool { return &s.ShowVars }),
		"With pretty, show extracted variables."},
	{"show_context", "false", restart, boolean(func(s *Settings) *bool { return &s.ShowContext }),
		"With pretty, show the messages of each model call."},

	{"persist_runs", "false", restart, boolean(func(s *Settings) *bool { return &s.PersistRuns }),
		"Also write runs to run_history_dir, as JSON Lines."},
	{"persist_runs_detail", "none", restart, oneOf(func(s *Settings) *string { return &s.PersistRunsDetail }, "none", "tools"),
		"What those records add: none, or tools for each tool call."},
	{"persist_runs_tool_cap", "2048", restart, count(func(s *Settings) *int { return &s.PersistRunsToolCap }, 1),
		"The bytes kept of a recorded call's arguments and of its result."},
	{"run_history_dir", "<state_dir>/runs", restart, path(func(s *Settings) *string { return &s.RunHistoryDir }),
		"The directory of those records."},
	{"run_max_bytes", "10MiB", restart, size(func(s *Settings) *int64 { return &s.RunMaxBytes }),
		"The size at which a history file is rotated."},
	{"replay", "", restart, path(func(s *Settings) *string { return &s.Replay }),
		"A saved /snapshot reply to serve instead of running agents."},
	{"replay_live", "", restart, path(func(s *Settings) *string { return &s.ReplayLive }),
		"A directory of run history to play back instead of running agents."},
	{"replay_speed", "1", restart, positive(func(s *Settings) *float64 { return &s.ReplaySpeed }, 1e9),
		"How much faster than real time it plays."},

	{"retain_runs", "720h", restart, duration(func(s *Settings) *time.Duration { return &s.RetainRuns }),
		"How long runs are kept; 0 is for ever."},
	{"retain_hides", "720h", restart, duration(func(s *Settings) *time.Duration { return &s.RetainHides }),
		"How long hides are kept; 0 is for ever."},
	{"retain_events", "168h", restart, duration(func(s *Settings) *time.Duration { return &s.RetainEvents }),
		"How long events are kept; 0 is for ever."},
	{"retain_artifacts", "0", restart, duration(func(s *Settings) *time.Duration { return &s.RetainArtifacts }),
		"How long artifacts are kept; 0 is for ever."},
	{"retain_runs_bytes", "1GiB", restart, size(func(s *Settings) *int64 { return &s.RetainRunsBytes }),
		"The size past which the oldest runs go; 0 is no limit."},
	{"retain_hides_bytes", "1GiB", restart, size(func(s *Settings) *int64 { return &s.RetainHidesBytes }),
		"The size past which the oldest hides go; 0 is no limit."},
	{"retain_events_bytes", "64MiB", restart, size(func(s *Settings) *int64 { return &s.RetainEventsBytes }),
		"The size past which the oldest events go; 0 is no limit."},
	{"retain_artifacts_bytes", "0", restart, size(func(s *Settings) *int64 { return &s.RetainArtifactsBytes }),
		"The size past which the oldest artifacts go; 0 is no limit."},
}

func findSetting(key string) (setting, bool) {
	for _, row := range table {
		if row.key == key {
			return row, true
		}
	}
	return setting{}, false
}
