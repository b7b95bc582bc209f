// Package secret reads secrets when they are used, and keeps their values out
// of whatever is stored or shown.
package secret

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/base/proc"
	"leather/internal/base/textx"
)

const (
	passTimeout = 5 * time.Second
	maxMiB      = 1
)

// Resolver reads secrets and remembers their values for [Resolver.Scrub].
// The zero value reads pass, files and the environment.
type Resolver struct {
	// At returns the literal that stands at FILE#KEY.
	At func(place string) (string, error)
	// Setting returns the value of a setting, or "".
	Setting func(name string) string

	mu     sync.RWMutex
	values []string // longest first, so that a value inside another leaves no remnant
}

// Resolve returns the secret's value, or an error that names each place tried.
// A relative file is read from baseDir.
func (r *Resolver) Resolve(ctx context.Context, s api.Secret, baseDir string) (string, error) {
	return r.resolve(ctx, s, baseDir, func(place string) (string, error) {
		literal, err := r.readAt(place)
		return r.expand(literal), err
	})
}

// Template returns v's text or its secret, and leaves {{env:NAME}} to the caller.
func (r *Resolver) Template(ctx context.Context, v api.Value, baseDir string) (string, error) {
	if v.Secret.IsZero() {
		return v.Text, nil
	}
	return r.resolve(ctx, v.Secret, baseDir, r.readAt)
}

func (r *Resolver) resolve(
	ctx context.Context, s api.Secret, baseDir string, readAt func(string) (string, error),
) (string, error) {
	var faults []string
	for _, place := range []struct {
		name string
		read func(string) (string, error)
	}{
		{s.Pass, func(entry string) (string, error) { return readPass(ctx, entry) }},
		{s.File, func(file string) (string, error) { return readFile(baseDir, file) }},
		{s.Env, readEnv},
		{s.At, readAt},
		{s.Setting, r.readSetting},
	} {
		if place.name == "" {
			continue
		}
		value, err := place.read(place.name)
		if err == nil && value == "" {
			err = fmt.Errorf("%s is empty", place.name)
		}
		if err == nil {
			r.Remember(value)
			return value, nil
		}
		faults = append(faults, err.Error())
	}
	if len(faults) == 0 {
		return "", errors.New("no secret is set; give it as {env: NAME}, {file: PATH} or {pass: ENTRY}")
	}
	return "", errors.New(strings.Join(faults, ", and "))
}

func readPass(ctx context.Context, entry string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if strings.HasPrefix(entry, "-") {
		return "", fmt.Errorf("pass entry %q starts with a dash", entry)
	}
	out := &proc.Buffer{Limit: maxMiB << 20}
	err := proc.Run(ctx, proc.Command{Path: "pass", Args: []string{"show", entry}, Stdout: out, OutputGrace: time.Second})
	if err != nil {
		return "", fmt.Errorf("pass show %s: %w", entry, err)
	}
	line, _, _ := strings.Cut(out.String(), "\n")
	if len(line) == out.Limit {
		return "", fmt.Errorf("pass entry %s is larger than the limit of %d MiB", entry, maxMiB)
	}
	return strings.TrimSpace(line), nil
}

func readFile(baseDir, file string) (string, error) {
	data, err := fsx.ReadFile(Path(baseDir, file), maxMiB)
	return strings.TrimSpace(string(textx.Decode(data))), err
}

func readEnv(name string) (string, error) {
	value, ok := os.LookupEnv(name)
	if !ok {
		return "", fmt.Errorf("environment variable %s is not set", name)
	}
	return value, nil
}

func (r *Resolver) readAt(place string) (string, error) {
	if r.At == nil {
		return "", fmt.Errorf("%s cannot be read here", place)
	}
	return r.At(place)
}

func (r *Resolver) readSetting(name string) (string, error) {
	if r.Setting == nil {
		return "", fmt.Errorf("setting %s cannot be read here", name)
	}
	return r.Setting(name), nil
}

// Path resolves a path from a resource: ~/ is the home directory, and a
// relative path starts at baseDir.
func Path(baseDir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(baseDir, path)
}

var (
	envPlaceholder = regexp.MustCompile(`\{\{\s*env[:.]\s*(\w+)\s*\}\}`)
	credentialName = regexp.MustCompile(`(?i)token|secret|passw|credential|authorization|cookie|api[-_]?key|` +
		`(^|[-_])(key|pass|pat|auth)($|[-_])`)
)

// LooksSecret reports whether a header, key or variable is named like a credential.
func LooksSecret(name string) bool { return credentialName.MatchString(name) }

// Env returns a variable's value, and remembers it if it is named like a credential.
func (r *Resolver) Env(name string) string {
	value := os.Getenv(name)
	if LooksSecret(name) {
		r.Remember(value)
	}
	return value
}

// Value returns v's secret, or its text with each {{env:NAME}} replaced. An
// unset variable is empty.
func (r *Resolver) Value(ctx context.Context, v api.Value, baseDir string) (string, error) {
	if !v.Secret.IsZero() {
		return r.Resolve(ctx, v.Secret, baseDir)
	}
	text := r.expand(v.Text)
	r.RememberCredentials(text)
	return text, nil
}

func (r *Resolver) expand(text string) string {
	return envPlaceholder.ReplaceAllStringFunc(text, func(m string) string {
		return r.Env(envPlaceholder.FindStringSubmatch(m)[1])
	})
}

// Required is [Resolver.Value] for a field in which an unset variable is an error.
func (r *Resolver) Required(ctx context.Context, v api.Value, baseDir string) (string, error) {
	for _, m := range envPlaceholder.FindAllStringSubmatch(v.Text, -1) {
		if os.Getenv(m[1]) == "" {
			return "", fmt.Errorf("environment variable %s is not set", m[1])
		}
	}
	return r.Value(ctx, v, baseDir)
}

// Arguments resolves the arguments of a program.
func (r *Resolver) Arguments(ctx context.Context, args []api.Value, baseDir string) ([]string, error) {
	var words []string
	for i, arg := range args {
		word, err := r.Required(ctx, arg, baseDir)
		if err != nil {
			return nil, fmt.Errorf("args[%d]: %w", i, err)
		}
		words = append(words, word)
	}
	return words, nil
}

// Values resolves each entry of a map, such as headers.
func (r *Resolver) Values(ctx context.Context, values map[string]api.Value, baseDir string) (map[string]string, error) {
	resolved := make(map[string]string, len(values))
	for name, v := range values {
		text, err := r.Value(ctx, v, baseDir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if LooksSecret(name) {
			r.Remember(text)
		}
		resolved[name] = text
	}
	return resolved, nil
}

// Endpoint returns a Model's endpoint, with the credentials that the setting llm_endpoint has for that very address.
func (r *Resolver) Endpoint(ctx context.Context, endpoint api.Value, baseDir string) (string, error) {
	address, err := r.Required(ctx, endpoint, baseDir)
	if err != nil {
		return "", err
	}
	whole, _ := r.readSetting("llm_endpoint") // without settings there is nothing to add
	if public, _ := SplitAddress(whole); public == address {
		address = r.expand(whole)
	}
	r.RememberCredentials(address)
	return address, nil
}
