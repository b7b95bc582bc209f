package routes

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/cron"
	"leather/internal/base/fsx"
	"leather/internal/legacy/history"
	"leather/internal/work"
	"leather/store"
)

// Job is a Lifecycle as classic leather's routes and jobs.json show it.
type Job struct {
	Name      string `json:"agent_name"`
	Status    string `json:"status"`
	LastRun   int64  `json:"last_run"`
	NextRun   int64  `json:"next_run"`
	LastError string `json:"last_error,omitempty"`
	Runs      int64  `json:"run_count"`
}

// JobOf converts a Lifecycle.
func JobOf(lc *api.Lifecycle) Job {
	s := lc.Status
	j := Job{Name: lc.Name, Status: "pending", LastRun: unix(s.LastRun),
		NextRun: unix(s.NextRun), LastError: s.LastError, Runs: s.Runs}
	switch {
	case api.IsSuspended(lc):
		j.Status = "suspended"
	case s.Running > 0:
		j.Status = "running"
	case s.LastResult == string(api.Succeeded):
		j.Status = history.Success
	case s.LastResult != "":
		j.Status = history.Error
	}
	return j
}

func (l *Live) lifecycles() (active []*api.Lifecycle) {
	for _, lc := range all[*api.Lifecycle](l.Catalog, api.KindLifecycle) {
		if !api.IsSuspended(lc) {
			active = append(active, lc)
		}
	}
	return active
}

// jobs leaves out those that are suspended. It reads the store and the clock, as a stored status can be a second behind.
func (l *Live) jobs(ctx context.Context) ([]Job, error) {
	jobs := []Job{}
	for _, lc := range l.lifecycles() {
		lc = lc.Copy().(*api.Lifecycle)
		if err := work.Observe(l.Store.Read(ctx), lc); err != nil {
			return nil, err
		}
		j := JobOf(lc)
		j.NextRun = 0
		if schedule, err := cron.Parse(lc.Spec.Schedule, lc.Spec.TimeZone, lc.Spec.DayMatch == "both"); err == nil && !schedule.Once() {
			j.NextRun = unix(schedule.Next(time.Now()))
		}
		jobs = append(jobs, j)
	}
	return jobs, nil
}

// JobsFile is the file in the state directory that lists the jobs.
const JobsFile = "jobs.json"

// KeepJobsFile rewrites [JobsFile] after each run of a
// Lifecycle. Runs that end together share one write.
func (l *Live) KeepJobsFile(log *slog.Logger) {
	var (
		ended   atomic.Int64
		mu      sync.Mutex
		written int64
	)
	l.History.OnScheduled(func() {
		run := ended.Add(1)
		mu.Lock()
		defer mu.Unlock()
		if written >= run {
			return
		}
		written = ended.Load()
		if err := l.writeJobs(filepath.Join(l.Store.Dir(), JobsFile)); err != nil {
			log.Warn("cannot write jobs.json", "error", err)
		}
	})
}

func (l *Live) writeJobs(path string) error {
	jobs, err := l.jobs(context.Background())
	if err != nil {
		return err
	}
	data, err := json.Marshal(jobs)
	if err != nil {
		return err
	}
	return fsx.ReplaceFile(path, data)
}

func (l *Live) history() []history.Record { return history.Newest(l.History.Figures()) }

func (l *Live) metrics(ctx context.Context) (metrics, error) {
	m, stats := metricsOf(l.History.Figures()), l.ToolStats()
	for _, lc := range l.lifecycles() {
		m.Agents[lc.Name] = l.describe(lc, m.Agents[lc.Name].Figures)
	}
	dead, err := l.Store.Read(ctx).Count(store.Selector{Queue: store.OutboundDead})
	m.Retries = stats.Retries
	m.Backoffs = stats.Backoffs
	m.RateLimitWaits = stats.RateLimitWaits
	m.OutboundDead = dead.Waiting
	return m, err
}

// describe adds what a job runs with, as far as it can be resolved.
func (l *Live) describe(lc *api.Lifecycle, f history.Figures) agentMetrics {
	if f.Recent == nil {
		f.Recent = []history.Record{}
	}
	m := agentMetrics{Figures: f, LifecycleFile: lc.Origin.File, Schedule: lc.Spec.Schedule}
	a := api.Lookup[*api.Agent](l.Catalog, api.KindAgent, lc.Spec.Agent)
	if a == nil {
		m.Tags = lc.Spec.Tags
		return m
	}
	def, err := agent.Resolver{Catalog: l.Catalog, Defaults: agent.Defaults{Timeout: l.Settings().LLMTimeout}}.Resolve(a, lc)
	if err != nil {
		return m
	}
	m.Model, m.SystemPrompt, m.Tags = def.Model, l.Scrub(def.SystemPrompt), def.Tags
	m.MaxTokens = def.DeclaredWindow()
	m.Temperature = def.Temperature
	m.TimeoutMS = def.Timeout.Std().Milliseconds()
	if len(def.Turns) > 0 {
		m.UserPrompt = l.Scrub(def.Turns[0].Prompt)
	}
	return m
}
