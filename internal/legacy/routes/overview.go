package routes

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/base/version"
	"leather/internal/legacy/history"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
)

// source is what the overview routes tell of: a running server, or a recording.
type source interface {
	jobs(context.Context) ([]Job, error)
	metrics(context.Context) (metrics, error)
	history() []history.Record
}

type overview struct {
	source   source
	settings func() *config.Settings
	started  time.Time
	// saved, if set, is shown instead of this process's settings.
	saved *settings
	// replaying, if set, completes a status.
	replaying func(*status)
}

type status struct {
	StartedAt         int64  `json:"started_at"`
	Uptime            int64  `json:"uptime_seconds"`
	Version           string `json:"version"`
	Commit            string `json:"commit"`
	LLMEndpoint       string `json:"llm_endpoint"`
	AgentCount        int    `json:"agent_count"`
	SchedulerTick     string `json:"scheduler_tick"`
	MaxConcurrentJobs int    `json:"max_concurrent_jobs"`

	Replay     bool            `json:"replay_mode,omitempty"`
	CapturedAt json.RawMessage `json:"replay_captured_at,omitempty"`
	ReplayLive bool            `json:"replay_live_mode,omitempty"`
	ClockAt    int64           `json:"replay_clock_at,omitempty"`
	Speed      float64         `json:"replay_speed,omitempty"`
	Paused     bool            `json:"replay_paused,omitempty"`
}

type settings struct {
	AgentDir  string `json:"agent_dir"`
	LogLevel  string `json:"log_level"`
	LogFormat string `json:"log_format"`
	Model     string `json:"model"`
	// Temperature is null when it is left to the model.
	Temperature        *float64 `json:"temperature"`
	MaxTokens          int      `json:"max_tokens"`
	CompletionReserve  int      `json:"completion_reserve"`
	ReasoningReserve   int      `json:"reasoning_reserve"`
	SummarizeThreshold float64  `json:"summarize_threshold"`
	LLMEndpoint        string   `json:"llm_endpoint"`
	LLMTimeout         string   `json:"llm_timeout"`
	SchedulerTick      string   `json:"scheduler_tick"`
	MaxConcurrentJobs  int      `json:"max_concurrent_jobs"`
	APIAddr            string   `json:"api_addr"`
}

type metrics struct {
	Agents         map[string]agentMetrics `json:"agents"`
	Retries        int64                   `json:"leather_tool_retry_total"`
	Backoffs       int64                   `json:"leather_tool_backoff_total"`
	RateLimitWaits int64                   `json:"leather_tool_rate_limit_wait_total"`
	OutboundDead   int                     `json:"leather_outbound_dlq_depth"`
}

type agentMetrics struct {
	history.Figures
	LifecycleFile string   `json:"lifecycle_file,omitempty"`
	Schedule      string   `json:"schedule,omitempty"`
	Model         string   `json:"model,omitempty"`
	SystemPrompt  string   `json:"system_prompt,omitempty"`
	UserPrompt    string   `json:"user_prompt,omitempty"`
	Tags          []string `json:"tags,omitempty"`
	MaxTokens     int      `json:"max_tokens,omitempty"`
	Temperature   *float64 `json:"temperature,omitempty"`
	TimeoutMS     int64    `json:"timeout_ms,omitempty"`
}

func metricsOf(figures map[string]history.Figures) metrics {
	m := metrics{Agents: map[string]agentMetrics{}}
	for name, f := range figures {
		m.Agents[name] = agentMetrics{Figures: f}
	}
	return m
}

type snapshot struct {
	Version    string                  `json:"version"`
	Commit     string                  `json:"commit"`
	CapturedAt json.RawMessage         `json:"captured_at"`
	Config     *settings               `json:"config"`
	Jobs       []Job                   `json:"jobs"`
	Metrics    map[string]agentMetrics `json:"metrics"`
	History    []history.Record        `json:"history"`
}

func (o overview) routes() routes {
	return routes{
		"/status":         o.status,
		"/config":         func(*http.Request) (any, error) { return o.config(), nil },
		"/jobs":           func(r *http.Request) (any, error) { return o.source.jobs(r.Context()) },
		"/jobs/{name...}": o.job,
		"/history":        func(*http.Request) (any, error) { return o.source.history(), nil },
		"/metrics":        func(r *http.Request) (any, error) { return o.source.metrics(r.Context()) },
		"/snapshot":       o.snapshot,
	}
}

func (o overview) config() *settings {
	if o.saved != nil {
		return o.saved
	}
	s := o.settings()
	endpoint := s.LLMEndpoint
	if u, err := url.Parse(endpoint); err == nil && (u.User != nil || u.RawQuery != "") {
		u.User, u.RawQuery = nil, "" // either may hold a key
		endpoint = u.String()
	}
	return &settings{
		AgentDir: s.AgentDir, LogLevel: s.LogLevel, LogFormat: s.LogFormat, Model: s.ModelID, Temperature: s.Temperature,
		MaxTokens: cmp.Or(s.MaxTokens, api.DefaultContextWindow), CompletionReserve: s.CompletionReserve,
		ReasoningReserve:   s.ReasoningReserve,
		SummarizeThreshold: s.SummarizeThreshold, LLMEndpoint: endpoint, LLMTimeout: s.LLMTimeout.String(),
		SchedulerTick: s.SchedulerTick.String(), MaxConcurrentJobs: s.MaxConcurrentJobs, APIAddr: s.APIAddr,
	}
}

func (o overview) status(r *http.Request) (any, error) {
	jobs, err := o.source.jobs(r.Context())
	c := o.config()
	s := status{
		StartedAt: o.started.Unix(), Uptime: int64(time.Since(o.started).Seconds()),
		Version: version.Version(), Commit: version.Commit(),
		LLMEndpoint: c.LLMEndpoint, AgentCount: len(jobs), SchedulerTick: c.SchedulerTick, MaxConcurrentJobs: c.MaxConcurrentJobs,
	}
	if o.replaying != nil {
		o.replaying(&s)
	}
	return s, err
}

func (o overview) job(r *http.Request) (any, error) {
	jobs, err := o.source.jobs(r.Context())
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		if j.Name == r.PathValue("name") {
			return j, nil
		}
	}
	return nil, server.Refuse(http.StatusNotFound, "job %q not found", r.PathValue("name"))
}

func (o overview) snapshot(r *http.Request) (any, error) {
	jobs, err := o.source.jobs(r.Context())
	if err != nil {
		return nil, err
	}
	m, err := o.source.metrics(r.Context())
	for name, a := range m.Agents {
		a.Recent = nil
		m.Agents[name] = a
	}
	return snapshot{Version: version.Version(), Commit: version.Commit(), CapturedAt: strconv.AppendInt(nil, time.Now().Unix(), 10),
		Config: o.config(), Jobs: jobs, Metrics: m.Agents, History: o.source.history()}, err
}
