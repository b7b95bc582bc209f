package server

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

const defaultBuckets, maxBuckets = 60, 500

// top adds up the stored runs of each agent, and those of each resource that has steps.
func (s *Server) top(w http.ResponseWriter, r *http.Request) error {
	var filter store.FiguresFilter
	if since, err := sinceParam(r, 0); err != nil {
		return err
	} else if since > 0 {
		filter.CreatedSince = time.Now().Add(-since)
	}
	runs, err := s.opts.Store.Read(r.Context()).Figures(filter)
	if err != nil {
		return err
	}
	rows := usageRows(runs)
	for i, row := range rows {
		if row.Owner != "" {
			rows[i].Usage, rows[i].Cost = api.Usage{}, 0 // The rows of its agents have that.
		}
	}
	counts, err := s.opts.Store.Read(r.Context()).RatingCounts("", filter.CreatedSince)
	if err != nil {
		return err
	}
	addRatings(rows, counts)
	return reply(w, http.StatusOK, rows)
}

// usageRows adds up the runs of each agent, and then those of each resource that has steps.
func usageRows(runs []*store.RunFigures) []wire.AgentUsage {
	byAgent, byOwner := map[string][]*store.RunFigures{}, map[string][]*store.RunFigures{}
	for _, run := range runs {
		if run.Agent != "" {
			byAgent[run.Agent] = append(byAgent[run.Agent], run)
		} else if run.Owner.Name != "" {
			byOwner[run.Owner.String()] = append(byOwner[run.Owner.String()], run)
		}
	}
	rows := []wire.AgentUsage{}
	for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
		row, _ := usageOf(byAgent[agent])
		row.Agent = agent
		rows = append(rows, row)
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		row, _ := usageOf(byOwner[owner])
		row.Owner = owner
		rows = append(rows, row)
	}
	return rows
}

// bucketsParam returns where the buckets of a series start, how long each is, and how many there are.
// They start at whole steps, so that a chart does not shift between two looks.
func bucketsParam(r *http.Request, now time.Time) (start time.Time, step time.Duration, n int, err error) {
	n, err = countParam(r, "buckets", defaultBuckets)
	if err != nil || n < 1 || n > maxBuckets {
		return start, 0, 0, Refuse(http.StatusBadRequest, "buckets is a count from 1 to %d", maxBuckets)
	}
	from := r.URL.Query().Get("from")
	if from == "" {
		since, err := sinceParam(r, time.Hour)
		step = max(since/time.Duration(n), time.Millisecond)
		return now.Truncate(step).Add(-step * time.Duration(n-1)), step, n, err
	}
	start, err = time.Parse(time.RFC3339, from)
	if err != nil || start.After(now) || start.Before(time.Unix(0, 0)) {
		return start, 0, 0, Refuse(http.StatusBadRequest, "from %q is not a past time such as 2026-01-31T00:00:00Z", from)
	}
	step = (now.Sub(start) / time.Duration(n)).Truncate(time.Minute) + time.Minute
	return start, step, int(now.Sub(start)/step) + 1, nil
}

func (s *Server) series(w http.ResponseWriter, r *http.Request) error {
	start, step, n, err := bucketsParam(r, time.Now())
	if err != nil {
		return err
	}
	agent := r.URL.Query().Get("agent")
	filter := store.FiguresFilter{Agent: agent, FinishedSince: start, NoAgentSteps: agent == ""}
	runs, err := s.opts.Store.Read(r.Context()).Figures(filter)
	if err != nil {
		return err
	}
	// A run of steps that nothing owns, such as a trial, has no row, so it is in no bucket either.
	runs = slices.DeleteFunc(runs, func(run *store.RunFigures) bool {
		return run.Finished.IsZero() || run.Agent == "" && run.Owner.Name == ""
	})
	ended := make([][]*store.RunFigures, n)
	for _, run := range runs {
		i := max(min(int(run.Finished.Sub(start)/step), n-1), 0)
		ended[i] = append(ended[i], run)
	}
	series := wire.Series{StepSeconds: step.Seconds(), Totals: usageRows(runs)}
	for i, runs := range ended {
		sum, succeeded := usageOf(runs)
		series.Buckets = append(series.Buckets, wire.Bucket{
			Start: start.Add(step * time.Duration(i)), Succeeded: succeeded, Failed: sum.Failed,
			Cancelled: sum.Runs - succeeded - sum.Failed, Usage: sum.Usage,
			P50: sum.P50.Std().Round(time.Millisecond).Milliseconds(), P95: sum.P95.Std().Round(time.Millisecond).Milliseconds(),
		})
	}
	return reply(w, http.StatusOK, series)
}

func usageOf(runs []*store.RunFigures) (row wire.AgentUsage, succeeded int) {
	row.Runs = len(runs)
	var latencies []api.Duration
	for _, run := range runs {
		row.Usage.Add(run.Usage)
		row.Cost += run.Cost
		if run.Phase == api.Failed {
			row.Failed++
		}
		if run.Phase == api.Failed || run.Phase == api.Succeeded {
			latencies = append(latencies, api.Duration(run.Latency(run.Finished)))
		}
	}
	if n := len(latencies); n > 0 {
		slices.Sort(latencies)
		row.P50, row.P95 = latencies[(n*50+99)/100-1], latencies[(n*95+99)/100-1]
	}
	return row, len(latencies) - row.Failed
}
