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
		row.Owner, row.Usage, row.Cost = owner, api.Usage{}, 0
		rows = append(rows, row)
	}
	counts, err := s.opts.Store.Read(r.Context()).RatingCounts("", filter.CreatedSince)
	if err != nil {
		return err
	}
	addRatings(rows, counts)
	return reply(w, http.StatusOK, rows)
}

func (s *Server) series(w http.ResponseWriter, r *http.Request) error {
	since, err := sinceParam(r, time.Hour)
	if err != nil {
		return err
	}
	n, err := countParam(r, "buckets", defaultBuckets)
	if err != nil || n < 1 || n > maxBuckets {
		return Refuse(http.StatusBadRequest, "buckets is a count from 1 to %d", maxBuckets)
	}
	// Buckets start at whole steps, so that a chart does not shift between two looks.
	step := max(since/time.Duration(n), time.Millisecond)
	start := time.Now().Truncate(step).Add(-step * time.Duration(n-1))
	agent := r.URL.Query().Get("agent")
	filter := store.FiguresFilter{Agent: agent, FinishedSince: start, NoAgentSteps: agent == ""}
	runs, err := s.opts.Store.Read(r.Context()).Figures(filter)
	if err != nil {
		return err
	}
	ended := make([][]*store.RunFigures, n)
	for _, run := range runs {
		if !run.Finished.IsZero() {
			i := min(int(run.Finished.Sub(start)/step), n-1)
			ended[max(i, 0)] = append(ended[max(i, 0)], run)
		}
	}
	series := wire.Series{StepSeconds: step.Seconds()}
	for i, runs := range ended {
		sum, succeeded := usageOf(runs)
		series.Buckets = append(series.Buckets, wire.Bucket{
			Start: start.Add(step * time.Duration(i)), Succeeded: succeeded, Failed: sum.Failed, Usage: sum.Usage,
			P50: sum.P50.Std().Milliseconds(), P95: sum.P95.Std().Milliseconds(),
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
			latencies = append(latencies, api.Duration(run.Finished.Sub(run.Created)))
		}
	}
	if n := len(latencies); n > 0 {
		slices.Sort(latencies)
		row.P50, row.P95 = latencies[(n*50+99)/100-1], latencies[(n*95+99)/100-1]
	}
	return row, len(latencies) - row.Failed
}
