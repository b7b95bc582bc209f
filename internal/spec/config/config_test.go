package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"leather/api"
)

const configFile, dotEnv = ".leather/config.yaml", ".leather/.env"

// home makes an empty home and working directory, with no settings in the environment.
func home(t *testing.T) string {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, row := range table {
		t.Setenv(row.env(), "")
		os.Unsetenv(row.env())
	}
	t.Cleanup(func() { _ = envFile{}.export() })
	return dir
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func tryLoad(args ...string) (*Settings, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return Load(flags)
}

func mustLoad(t *testing.T, args ...string) *Settings {
	t.Helper()
	s, err := tryLoad(args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func holds(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
}

func entry(s *Settings, key string) Entry {
	entries := s.Entries()
	return entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key })]
}

func TestDefaults(t *testing.T) {
	dir := home(t)
	s := mustLoad(t)
	same(t, []any{dir + "/.leather/.state/cache", int64(1 << 30), 720 * time.Hour, int64(10485760), false, 0},
		[]any{s.CacheDir, s.RetainRunsBytes, s.RetainRuns, s.RunMaxBytes, s.IsSet("state_dir"), len(s.Warnings)})
	same(t, api.Directories{AgentDir: dir + "/.leather/agents", MCPServersFile: dir + "/.leather/mcp-servers.yaml"}, s.Classic())
	same(t, api.ModelSpec{
		Provider: "openai", Endpoint: api.Value{Text: "http://localhost:11434"}, CompletionReserve: 1024, SummarizeThreshold: 0.85,
	}, s.Model().Spec)
	for _, row := range table {
		if err := row.kind.set(new(Settings), row.key, value{text: row.fallback}); err != nil {
			t.Errorf("the default of %s %v", row.key, err)
		}
	}
}

func TestPrecedence(t *testing.T) {
	dir := home(t)
	write(t, configFile, "model: yaml\nloop: 2\nmax_jobs: 2\nmax_tokens: 2\n")
	write(t, dotEnv, "\uFEFFexport LEATHER_MODEL=file\r\nLEATHER_LOOP=3\r\nLEATHER_MAX_JOBS=3\r\nLEATHER_TOOL_DIR=$HOME/t\r\n")
	t.Setenv("LEATHER_MODEL", "env")
	t.Setenv("LEATHER_LOOP", "4")
	s := mustLoad(t, "--model", "flag")
	same(t, []any{"flag", 4, 3, 2, dir + "/t"}, []any{s.ModelID, s.Loop, s.MaxJobs, s.MaxTokens, s.ToolDir})
	same(t, []string{
		"LEATHER_MODEL: env", dir + "/" + dotEnv + ":1: file", dir + "/" + configFile + ":1: yaml",
	}, entry(s, "model").Shadows)
	same(t, []string{"4", "3"}, []string{os.Getenv("LEATHER_LOOP"), os.Getenv("LEATHER_MAX_JOBS")})
}

func TestYAMLForms(t *testing.T) {
	dir := home(t)
	write(t, "c/config.yaml", strings.ReplaceAll("\uFEFF"+`model: 1.10
temperature: 0
tannery: t.yaml
replay_file: ~/r.json
retain_runs: 90d
log_file: ""
llm_api_key:
  env: KEY
default_toolsets:
  - a
  - b
tools:
  rate_limits:
    example.com: 2/s
notify:
  backends:
    - name: phone
      type: signal
`, "\n", "\r\n"))
	s := mustLoad(t, "--config", "c/config.yaml")
	same(t, []any{
		"1.10", new(0.0), dir + "/t.yaml", dir + "/r.json", 2160 * time.Hour, api.Secret{Env: "KEY"}, []string{"a", "b"},
		map[string]string{"example.com": "2/s"}, "phone", []string(nil),
	},
		[]any{s.ModelID, s.Temperature, s.Tannery, s.Replay, s.RetainRuns, s.APIKey, s.DefaultToolsets,
			s.RateLimits, s.Value("notify.backends"), s.Warnings})
}

func TestBadValuesWarnAndCountAsUnset(t *testing.T) {
	home(t)
	write(t, configFile, "max_tokens: many\nloop: 2\nmodl: x\napi: yes\nlog_level:\n")
	t.Setenv("LEATHER_LOOP", "x")
	s := mustLoad(t)
	same(t, []any{0, 2, false, "info"}, []any{s.MaxTokens, s.Loop, s.API, s.LogLevel})
	holds(t, strings.Join(s.Warnings, "\n"), "config.yaml:1: max_tokens must be", "LEATHER_LOOP: loop must be",
		`config.yaml:3: unknown key "modl"; did you mean "model"?`, "config.yaml:4: api must be true or false",
		"config.yaml:5: log_level is empty")
}

func TestUnreadFilesArePointedOut(t *testing.T) {
	home(t)
	write(t, "config.yaml", "model: x\n")
	write(t, dotEnv, "A=1\nif [ s3cr3t ]; then\n")
	s := mustLoad(t)
	warnings := strings.Join(s.Warnings, "\n")
	holds(t, warnings, "--config config.yaml", ".env:2: expected NAME=value")
	same(t, []any{"", false}, []any{s.ModelID, strings.Contains(warnings, "s3cr3t")})
}

func TestErrors(t *testing.T) {
	home(t)
	for args, want := range map[string]string{
		"--env-file missing": "does not exist", "--llm-fixture a --llm-record b": "cannot both",
		"--llm-provider fixture": "needs llm_fixture",
		"--temperature 3":        "0 to 2", "--llm-endpoint host:1": "http://", "--config .": "directory",
	} {
		if _, err := tryLoad(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestModelIsValidAndHoldsNoSecret(t *testing.T) {
	home(t)
	const key = "--llm-api-key=sk-s3cr3t-value"
	for arg, provider := range map[string]string{
		"--llm-fixture=f": "fixture", "--llm-provider=echo": "echo", "--llm-provider=anthropic": "anthropic",
	} {
		m := mustLoad(t, key, arg).Model()
		same(t, []any{provider, 0, false}, []any{
			m.Spec.Provider, len(api.Validate(m)), strings.Contains(m.Spec.Endpoint.Text, "localhost"),
		})
	}
	write(t, configFile, "llm_api_key: short\n")
	s := mustLoad(t, key)
	same(t, []any{api.Secret{Setting: "llm_api_key"}, "sk-s3cr3t-value", "sk-s****"},
		[]any{s.Model().Spec.APIKey, s.Value("llm_api_key"), entry(s, "llm_api_key").Value})
	holds(t, entry(s, "llm_api_key").Shadows[0], ":1: ****")
}

func TestReload(t *testing.T) {
	home(t)
	write(t, configFile, "model: a\nloop: 2\n")
	write(t, dotEnv, "LEATHER_MAX_TOKENS=100\nLEATHER_TEMPERATURE=1\n")
	s := mustLoad(t)
	for _, broken := range []string{"", "model: a\n\x00\x01"} {
		write(t, configFile, broken)
		if _, _, err := s.Reload(); err == nil {
			t.Errorf("%q reloads", broken)
		}
	}
	write(t, configFile, "model: b\nloop: 3\n")
	write(t, dotEnv, "LEATHER_MAX_TOKENS=200\n")
	for range 2 {
		next, needRestart, err := s.Reload()
		if err != nil {
			t.Fatal(err)
		}
		s = next
		same(t, []any{"b", 200, (*float64)(nil), 2, []string{"loop"}},
			[]any{s.ModelID, s.MaxTokens, s.Temperature, s.Loop, needRestart})
	}
}

func TestLogger(t *testing.T) {
	home(t)
	s := mustLoad(t, "--log-file", "logs/l.log")
	var stderr strings.Builder
	for _, pretty := range []bool{false, true} {
		log, closer, err := s.Logger(&stderr, pretty, strings.NewReplacer(`s3"cr3t`, "X").Replace)
		if err != nil {
			t.Fatal(err)
		}
		log.Debug("unseen")
		log.Info(`a s3"cr3t`, "error", errors.Join(io.EOF, errors.New(`s3"cr3t`)))
		closer.Close()
	}
	const line = `level=INFO msg="a X" component=leather error="EOF\nX"`
	file, err := os.ReadFile(s.LogFile)
	same(t, []any{1, 2, 2, nil}, []any{
		strings.Count(stderr.String(), line), strings.Count(string(file), line), strings.Count(string(file), "\n"), err,
	})
}

func TestAnAddressIsShownWithoutItsCredentials(t *testing.T) {
	home(t)
	for address, want := range map[string]string{
		"https://llm.test/v1?b=2&a=1":             "https://llm.test/v1?b=2&a=1",
		"https://me:hunter2@llm.test/v1":          "https://me:xxxxx@llm.test/v1",
		"https://hunter2@llm.test/v1":             "https://xxxxx@llm.test/v1",
		"https://hunter2:@llm.test/v1":            "https://xxxxx@llm.test/v1",
		"https://llm.test/v1?api_key=hunter2&v=1": "https://llm.test/v1?api_key=xxxxx&v=1",
	} {
		s := mustLoad(t, "--llm-endpoint", address)
		same(t, []string{want, want}, []string{s.Shown("llm_endpoint"), entry(s, "llm_endpoint").Value})
	}
}

func TestASettingIsNotFilledInFromTheEnvironment(t *testing.T) {
	home(t)
	write(t, configFile, "model: \"{{env:MODEL}}\"\n")
	_, err := tryLoad()
	holds(t, fmt.Sprint(err), "config.yaml:1: model is not filled in from {{env:NAME}}; write the value, or set LEATHER_MODEL")
}
