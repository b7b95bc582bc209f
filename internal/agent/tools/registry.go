package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"leather/internal/base/secret"
	"leather/mcp"
)

// Options is what tools need from the process.
type Options struct {
	// Servers returns the running server with a name, or nil. It is asked at
	// each call, since servers get replaced.
	Servers func(name string) *mcp.Server
	Secrets *secret.Resolver
	// RateLimits maps a host name or an MCP server's name to N/s, N/m or N/h.
	RateLimits map[string]string
	// OnFailure, if set, hears of each HTTP call that failed and each MCP call
	// that got no answer.
	OnFailure func(Failure)
}

// Failure is a call that did not get through. It is free of secrets.
type Failure struct {
	// Agent is the caller, if the call's context names one: see [CalledBy].
	Agent string
	Tool  string
	// Target is the URL as the skill writes it, or server/tool.
	Target   string
	Error    string
	Attempts int
	Args     json.RawMessage
}

// Stats counts what has held calls up since the process started.
type Stats struct {
	// Retries is the attempts after a call's first.
	Retries int64
	// Backoffs is the waits that a Retry-After header set.
	Backoffs int64
	// RateLimitWaits is the calls that waited for a rate limit.
	RateLimitWaits int64
}

// Registry is what all the tools of a process share. It is safe for concurrent use.
type Registry struct {
	opts     Options
	client   *http.Client
	limiters map[string]*rate.Limiter
	builtins map[string]*Builtin
	// stubs, if set, answers every call.
	stubs *Stubs
	// descriptions holds the descriptions of inferred tools.
	descriptions map[string]string

	retries, backoffs, rateLimitWaits atomic.Int64
}

// NewRegistry fails only on a rate limit that it cannot read.
func NewRegistry(env Options) (*Registry, error) {
	env.Secrets = cmp.Or(env.Secrets, new(secret.Resolver))
	if env.Servers == nil {
		env.Servers = func(string) *mcp.Server { return nil }
	}
	r := &Registry{opts: env, client: newHTTPClient(), limiters: map[string]*rate.Limiter{}, builtins: map[string]*Builtin{}}
	for name, text := range env.RateLimits {
		limiter, err := newLimiter(text)
		if err != nil {
			return nil, fmt.Errorf("rate limit of %s: %w", name, err)
		}
		r.limiters[strings.ToLower(name)] = limiter
	}
	return r, nil
}

// Stats returns the counts so far.
func (r *Registry) Stats() Stats {
	return Stats{Retries: r.retries.Load(), Backoffs: r.backoffs.Load(), RateLimitWaits: r.rateLimitWaits.Load()}
}

func newLimiter(text string) (*rate.Limiter, error) {
	count, unit, _ := strings.Cut(text, "/")
	n, err := strconv.Atoi(strings.TrimSpace(count))
	per := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}[strings.TrimSpace(unit)]
	if err != nil || n < 1 || per == 0 {
		return nil, fmt.Errorf("%q is not a rate such as 5/s, 60/m or 1000/h", text)
	}
	return rate.NewLimiter(rate.Limit(float64(n)/per.Seconds()), n), nil
}

// WaitForRateLimit waits for the rate limit of a host or server, if it has one.
func (r *Registry) WaitForRateLimit(ctx context.Context, name string) error {
	limiter := r.limiters[strings.ToLower(name)]
	if limiter == nil || limiter.Allow() {
		return nil
	}
	r.rateLimitWaits.Add(1)
	if limiter.Wait(ctx) != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the rate limit of %s allows no call before this one times out", name))
	}
	return reconfirm(ctx)
}

// report passes a failure on, unless the caller itself called it off.
func (r *Registry) report(ctx context.Context, f Failure) {
	f.Agent, _ = ctx.Value(callerKey{}).(string)
	if r.opts.OnFailure == nil || ctx.Err() == context.Canceled {
		return
	}
	scrub := r.opts.Secrets.Scrub
	f.Target = scrub(f.Target)
	f.Error = scrub(f.Error)
	f.Args = json.RawMessage(scrub(string(f.Args)))
	if !json.Valid(f.Args) {
		f.Args = nil
	}
	r.opts.OnFailure(f)
}

// Instructions returns what the MCP servers behind the tools ask to have in the
// system prompt: for each, its own instructions and then its resource's.
func (r *Registry) Instructions(l *Library, tools []*Tool) string {
	var parts []string
	for _, name := range l.Servers() {
		if !slices.ContainsFunc(tools, func(t *Tool) bool { return t.spec.MCP != nil && t.spec.MCP.Server == name }) {
			continue
		}
		var own string
		if running := r.opts.Servers(name); running != nil {
			own = strings.TrimSpace(running.State().Instructions)
		}
		if text := strings.TrimSpace(own + "\n\n" + l.ServerNotes[name]); text != "" {
			parts = append(parts, fmt.Sprintf("Instructions for the tools of the MCP server %s:\n%s", name, text))
		}
	}
	return strings.Join(parts, "\n\n")
}
