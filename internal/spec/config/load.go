package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/base/secret"
)

// The sources of a value.
const (
	fromDefault = "default"
	fromYAML    = "yaml"
	fromEnv     = "env"
	fromFlag    = "flag"
)

// value is a setting as one source gives it.
type value struct {
	text   string
	ref    api.Secret // a secret given as a reference, instead of text
	source string
	place  string // the flag, the variable, or file:line
}

func (v value) empty() bool { return v.text == "" && v.ref.IsZero() }

// choice is the value that won, and those that it overrides.
type choice struct {
	value
	shadows []value
}

// loader holds the sources while they are read.
type loader struct {
	*Settings
	yaml map[string]value
	env  envFile
}

// Load reads the settings, and exports the env file's variables beneath the
// real environment. flags has been through [AddFlags] and parsed, or is nil.
func Load(flags *pflag.FlagSet) (*Settings, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("find the working directory: %w", err)
	}
	l := loader{Settings: &Settings{WorkDir: dir, flags: flags}}
	if err := l.read(nil); err != nil {
		return nil, err
	}
	return l.Settings, l.env.export()
}

// Reload reads the files again. Settings that cannot change while a server
// runs keep their values in next, and are named in needRestart if they differ.
// While a file is broken, or config.yaml has been emptied or removed, as in the
// middle of a save, it returns an error and s stays in force.
func (s *Settings) Reload() (next *Settings, needRestart []string, err error) {
	l := loader{Settings: &Settings{WorkDir: s.WorkDir, flags: s.flags}}
	if err := l.read(s); err != nil {
		return nil, nil, err
	}
	next = &Settings{WorkDir: s.WorkDir, Warnings: l.Warnings, flags: s.flags, hasConfig: l.hasConfig, badEnvFile: l.badEnvFile}
	for _, row := range table {
		c := l.chosen[row.key]
		if old := s.chosen[row.key]; !row.is(live) {
			if old.text != c.text || old.ref != c.ref {
				needRestart = append(needRestart, row.key)
			}
			c = old
		}
		next.use(row, c)
	}
	return next, needRestart, l.env.export()
}

// read fills the settings. running is nil, or the settings being reloaded.
func (l *loader) read(running *Settings) error {
	// An env file named outside config.yaml comes first, as it may name config.yaml.
	configRow, envRow := table[0], table[1]
	l.resolve(envRow)
	if l.IsSet(envRow.key) {
		if err := l.readEnvFile(running); err != nil {
			return err
		}
	}
	l.resolve(configRow)
	if err := l.readConfig(); err != nil {
		return err
	}
	if running != nil && running.hasConfig && !l.hasConfig {
		return fmt.Errorf("%s is now empty or missing; restart to run without it", l.ConfigFile)
	}
	l.resolve(envRow)
	if l.env == nil {
		if err := l.readEnvFile(running); err != nil {
			return err
		}
	}
	for _, row := range table[2:] {
		l.resolve(row)
	}
	if row, _ := findSetting("llm_provider"); l.LLMFixture != "" {
		l.use(row, choice{value: value{text: api.ProviderFixture, source: l.chosen["llm_fixture"].source}})
	}
	return l.check()
}

// candidates returns what each source gives for a setting, strongest first.
func (l *loader) candidates(row setting) (values []value) {
	if !row.is(yamlOnly) {
		if l.flags != nil && l.flags.Changed(row.flag()) {
			values = append(values, value{text: l.flags.Lookup(row.flag()).Value.String(), source: fromFlag, place: "--" + row.flag()})
		}
		if text, ok := realEnv(row.env()); ok {
			values = append(values, value{text: strings.TrimSpace(text), source: fromEnv, place: row.env()})
		}
		if v, ok := l.env[row.env()]; ok && row.key != "env_file" {
			values = append(values, v)
		}
	}
	if v, ok := l.yaml[row.key]; ok {
		values = append(values, v)
	}
	return values
}

// resolve chooses a setting's value. An empty flag asks for the default.
func (l *loader) resolve(row setting) {
	var usable, blank []value
	for _, v := range l.candidates(row) {
		switch err := row.kind.set(new(Settings), row.key, v); {
		case err != nil:
			l.warn("%s: %s %v, so %q is passed over", v.place, row.key, err, row.show(v))
		case !v.empty() || v.source == fromFlag:
			usable = append(usable, v)
		case len(usable) == 0:
			blank = append(blank, v)
		}
	}
	var c choice
	if len(usable) > 0 {
		c = choice{usable[0], usable[1:]}
	}
	if c.empty() {
		c.value = value{text: l.fallback(row), source: fromDefault}
	}
	if row.kind.name == kindPath && c.text != "" {
		c.text = l.absolute(c.text)
	}
	// An empty value that stands for nothing anyway is not worth a warning.
	if len(blank) > 0 && !c.empty() {
		l.warn("%s: %s is empty, which counts as unset", blank[0].place, row.key)
	}
	l.use(row, c)
}

func (l *loader) fallback(row setting) string {
	if row.key == "llm_endpoint" && l.LLMProvider == api.ProviderAnthropic {
		return "https://api.anthropic.com"
	}
	return strings.NewReplacer("<state_dir>", l.StateDir, "<config directory>", filepath.Dir(l.ConfigFile)).Replace(row.fallback)
}

func (s *Settings) absolute(path string) string {
	if path == "~" {
		path = "~/"
	}
	return secret.Path(s.WorkDir, path)
}

func (s *Settings) use(row setting, c choice) {
	if s.chosen == nil {
		s.chosen = map[string]choice{}
	}
	s.chosen[row.key] = c
	_ = row.kind.set(s, row.key, c.value) // only values that parse are chosen
}

func (l *loader) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.Warnings, warning) {
		l.Warnings = append(l.Warnings, warning)
	}
}

const maxFileMiB = 4

// readFile returns nil, and no error, for a file that does not exist.
func readFile(name string) ([]byte, error) {
	data, err := fsx.ReadFile(name, maxFileMiB)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return data, err
}
