// Package config reads the settings of the process from one table: flag, then
// LEATHER_* variable, then env file, then config.yaml, then default.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"leather/api"
	"leather/internal/base/secret"
	"leather/store"
)

// ErrNoHome means that the state directory lies in a home directory that is not known.
var ErrNoHome = errors.New("state_dir: there is no home directory for ~ to stand for; set HOME or --state-dir")

// Settings are the effective settings. Paths are absolute, or empty if unset.
// Each field is described by its row of the table; see [Describe].
type Settings struct {
	WorkDir    string // where relative paths started
	ConfigFile string // need not exist
	EnvFile    string // need not exist
	// Warnings name each value that was passed over, and where it stands.
	Warnings []string

	AgentDir, ToolDir, WorkerDir string
	MCPServersFile, Tannery      string
	StateDir, CacheDir           string
	// Store may hold a password. Print [Settings.Location] instead.
	Store string
	// NodeName is empty if unset; see [Settings.Node].
	NodeName   string
	NodeLabels map[string]string
	MaxRuns    int

	LLMProvider, LLMEndpoint string
	ModelID                  string   // the setting "model"
	Temperature              *float64 // nil leaves it to the model
	APIKey                   api.Secret
	LLMTimeout               time.Duration
	LLMFixture, LLMRecord    string

	MaxTokens, CompletionReserve, ReasoningReserve int
	SummarizeThreshold                             float64

	MaxToolRounds   int
	ToolTimeout     time.Duration
	DefaultToolsets []string
	// SkillSources are as they were typed; [Settings.SkillDirs] resolves them.
	SkillSources []string
	RateLimits   map[string]string // host or MCP server name to N/s, N/m or N/h
	HideEnabled  bool
	HidePageSize int

	DangerousCommandConfirm             bool
	DangerousCommandPatterns            []*regexp.Regexp
	FetchAllowHosts                     []string
	SearXNGURL, BraveURL, DuckDuckGoURL string
	BraveAPIKey                         api.Secret

	SystemPrompt, ReasoningEffort string
	MaxIterations                 int

	Subagents Subagents

	SchedulerTick, RunDuration       time.Duration
	MaxConcurrentJobs, MaxJobs, Loop int
	API                              bool
	APIAddr, WebhookAddr             string
	TLSAddr, TLSCert, TLSKey         string
	APIToken                         api.Secret
	Server, ServerCA                 string
	Token                            api.Secret

	LogLevel, LogFormat, LogFile                        string
	PrettyMode                                          string
	Pretty, Stats, TokensPerTurn, ShowVars, ShowContext bool

	PersistRuns        bool
	PersistRunsDetail  string
	PersistRunsToolCap int
	RunHistoryDir      string
	RunMaxBytes        int64

	Replay, ReplayLive string
	ReplaySpeed        float64

	// In retention, 0 is no limit.
	RetainRuns, RetainHides, RetainEvents, RetainArtifacts                     time.Duration
	RetainRunsBytes, RetainHidesBytes, RetainEventsBytes, RetainArtifactsBytes int64

	flags                 *pflag.FlagSet
	chosen                map[string]choice // by key
	hasConfig, badEnvFile bool
}

// Subagents are the limits on a run's children.
type Subagents struct {
	MaxDepth, MaxChildren, MaxParallel int
	TimeoutSeconds, MaxIterations      int
	MaxResultChars, MaxAggregateChars  int
	// Model and ReasoningEffort are the parent's if empty.
	Model, ReasoningEffort string
}

// Entry is one setting's value, and where it came from.
type Entry struct {
	Key     string
	Value   string   // a secret is masked
	Source  string   // default, yaml, env or flag
	Shadows []string // the values that it overrides, each as "PLACE: VALUE"
}

// Entries lists every setting, in the table's order. The path of config.yaml
// has the key config_file.
func (s *Settings) Entries() []Entry {
	entries := make([]Entry, len(table))
	for i, row := range table {
		c := s.chosen[row.key]
		e := Entry{Key: row.key, Value: row.show(c.value), Source: c.source}
		if row.key == "config" {
			e.Key = "config_file"
		}
		for _, hidden := range c.shadows {
			e.Shadows = append(e.Shadows, hidden.place+": "+row.show(hidden))
		}
		entries[i] = e
	}
	return entries
}

// IsSet reports whether the user gave the setting, in any of the ways.
func (s *Settings) IsSet(key string) bool {
	c, ok := s.chosen[tableKey(key)]
	return ok && c.source != fromDefault
}

// Value returns a setting as text, a secret's literal included. It is empty
// for a secret given as a reference.
func (s *Settings) Value(key string) string { return s.chosen[tableKey(key)].text }

// Shown returns a setting as it may be printed, with its secrets masked.
func (s *Settings) Shown(key string) string {
	row, _ := findSetting(tableKey(key))
	return row.show(s.chosen[row.key].value)
}

// Location returns where the store is.
func (s *Settings) Location() store.Location { return store.Location{Dir: s.StateDir, URL: s.Store} }

// SecretVariables returns the variables from which a secret setting may be read.
func (s *Settings) SecretVariables() (names []string) {
	if s.Store != "" {
		names = append(names, "PGPASSWORD")
	}
	for _, row := range table {
		if row.kind.name != kindSecret {
			continue
		}
		names = append(names, row.env())
		if s.chosen[row.key].ref.Env != "" {
			names = append(names, s.chosen[row.key].ref.Env)
		}
	}
	return names
}

// SecretFiles returns the files from which a secret setting is read, or in which it stands.
func (s *Settings) SecretFiles() []string {
	files := []string{s.EnvFile, s.TLSKey}
	for _, row := range table {
		c := s.chosen[row.key]
		if c.ref.File != "" {
			files = append(files, secret.Path(s.WorkDir, c.ref.File))
		}
		for _, v := range append([]value{c.value}, c.shadows...) {
			masked := v.text != "" && (row.kind.name == kindSecret || strings.Contains(v.text, "://") && row.show(v) != v.text)
			if masked && v.source == fromYAML {
				files = append(files, s.ConfigFile)
			}
		}
	}
	return files
}

// Secrets yields the key and the reference of each secret setting that has a value.
func (s *Settings) Secrets() iter.Seq2[string, api.Secret] {
	return func(yield func(string, api.Secret) bool) {
		for _, row := range table {
			c := s.chosen[row.key]
			if row.kind.name == kindSecret && !c.empty() && !yield(row.key, cmp.Or(c.ref, api.Secret{Setting: row.key})) {
				return
			}
		}
	}
}

func tableKey(key string) string {
	if key == "config_file" {
		return "config"
	}
	return key
}

// Model returns Model/default, defaulted and valid.
func (s *Settings) Model() *api.Model {
	m := &api.Model{Header: api.NewHeader(api.KindModel, "default"), Spec: api.ModelSpec{
		Provider: s.LLMProvider, Model: s.ModelID, Temperature: s.Temperature,
		ContextWindow: s.MaxTokens, CompletionReserve: s.CompletionReserve, ReasoningReserve: s.ReasoningReserve,
		SummarizeThreshold: s.SummarizeThreshold, Fixture: s.LLMFixture, Record: s.LLMRecord,
	}}
	m.Origin = api.Origin{Owner: api.OwnerSettings, BaseDir: s.WorkDir}
	if s.hasConfig {
		m.Origin.File = s.ConfigFile
	}
	if s.LLMProvider == api.ProviderOpenAI || s.LLMProvider == api.ProviderAnthropic {
		// The Model is stored, so whoever calls it reads any credentials in the address from the setting.
		m.Spec.Endpoint.Text, _ = secret.SplitAddress(s.LLMEndpoint)
		m.Spec.APIKey = s.APIKey
	}
	api.Default(m)
	return m
}

// Classic returns the places of a classic workspace. Those left at their defaults need not exist.
func (s *Settings) Classic() api.Directories {
	return api.Directories{
		AgentDir: s.AgentDir, ToolDir: s.ToolDir, WorkerDir: s.WorkerDir, MCPServersFile: s.MCPServersFile, Tannery: s.Tannery,
	}
}

// check finds the errs that cannot be passed over.
func (s *Settings) check() error {
	for _, row := range table {
		if c := s.chosen[row.key]; row.kind.name != kindSecret && envPlaceholder.MatchString(c.text) {
			return fmt.Errorf("%s: %s is not filled in from {{env:NAME}}; write the value, or set %s", c.place, row.key, row.env())
		}
		if c := s.chosen[row.key]; row.kind.name == kindURL && c.text != "" && !isWebURL(c.text) {
			return fmt.Errorf("%s: %s must be a URL that starts with http:// or https://", c.place, row.key)
		}
	}
	if err := s.Location().Check(); err != nil {
		return fmt.Errorf("%s: store %w", s.chosen["store"].place, err)
	}
	switch {
	case s.LLMFixture != "" && s.LLMRecord != "":
		return errors.New("llm_fixture and llm_record cannot both be set")
	case s.LLMFixture == "" && s.LLMProvider == api.ProviderFixture:
		return errors.New("llm_provider fixture needs llm_fixture, the file to replay")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("tls_cert and tls_key go together; set both, or neither for a self-signed certificate")
	case strings.HasPrefix(s.StateDir, s.WorkDir+"/~/"):
		return ErrNoHome
	}
	return nil
}
