package routes

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"leather/api"
	"leather/internal/agent/paging"
	"leather/internal/legacy/artifactfile"
	"leather/internal/legacy/importer"
	"leather/internal/serve/server"
	"leather/store"
)

// newestFirst sorts by time, as imported records may have been stored after newer ones.
func newestFirst[T api.Named](records []T) []T {
	slices.SortStableFunc(records, func(a, b T) int { return b.Head().CreationTimestamp.Compare(a.Head().CreationTimestamp) })
	return records
}

func (l *Live) hides(r *http.Request) (any, error) {
	hides, err := l.Store.Read(r.Context()).Hides(store.HideFilter{})
	return convert(newestFirst(hides), importer.ClassicHide), err
}

// hideOf finds the hide that a GET is for. Under /hides/, any other method finds nothing.
func (l *Live) hideOf(r *http.Request) (*api.Hide, error) {
	if r.Method != http.MethodGet {
		return nil, server.Refuse(http.StatusNotFound, "nothing answers %s %s", r.Method, r.URL.Path)
	}
	return l.Store.Read(r.Context()).Hide(r.PathValue("id"))
}

func (l *Live) hide(r *http.Request) (any, error) {
	if r.Method == http.MethodDelete {
		return nil, l.Store.DeleteHide(r.Context(), r.PathValue("id"))
	}
	hide, err := l.hideOf(r)
	if err != nil {
		return nil, err
	}
	return importer.ClassicHide(hide), nil
}

func (l *Live) cut(r *http.Request) (any, error) {
	hide, err := l.hideOf(r)
	if err != nil {
		return nil, err
	}
	content, err := l.Store.Read(r.Context()).Content(hide.Digest)
	if err != nil {
		return nil, err
	}
	n, err := strconv.Atoi(r.PathValue("page"))
	if err != nil {
		return nil, server.Refuse(http.StatusInternalServerError, "page %q is not a number", r.PathValue("page"))
	}
	return paging.NewFull(hide.Name, hide.Source, content, paging.DefaultSize).Cut(n)
}

func (l *Live) artifacts(r *http.Request) (any, error) {
	artifacts, err := l.Store.Read(r.Context()).Artifacts(store.ArtifactFilter{Curing: r.URL.Query().Get("curing")})
	return convert(newestFirst(artifacts), artifactfile.Convert), err
}

func (l *Live) artifact(r *http.Request) (any, error) {
	a, err := l.Store.Read(r.Context()).Artifact(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return artifactfile.Convert(a), nil
}

type curing struct {
	Name           string   `json:"name"`
	Description    string   `json:"description,omitempty"`
	Agent          string   `json:"agent"`
	HideTypes      []string `json:"hide_types"`
	Queue          string   `json:"queue"`
	PageSizeBytes  int      `json:"page_size_bytes"`
	MaxAttempts    int      `json:"max_attempts"`
	TimeoutSeconds *int     `json:"timeout_seconds"`
	Output         struct {
		Notify string `json:"notify,omitempty"`
		Queue  string `json:"queue,omitempty"`
	} `json:"output"`
	CollectSize    int    `json:"collect_size,omitempty"`
	CollectBy      string `json:"collect_by,omitempty"`
	QueuePrefix    string `json:"queue_prefix,omitempty"`
	CollectTimeout *int   `json:"collect_timeout_seconds,omitempty"`
	SourcePath     string `json:"source_path"`
}

func (l *Live) curings(*http.Request) (any, error) {
	return convert(all[*api.Curing](l.Catalog, api.KindCuring), func(c *api.Curing) curing {
		s := c.Spec
		work, _ := api.WorkOf(c)
		agents := strings.Join(work.Agents(), ",")
		shown := curing{
			Name: c.Name, Description: s.Description, Agent: cmp.Or(s.Lifecycle, agents), HideTypes: s.HideTypes, Queue: s.Queue,
			PageSizeBytes: cmp.Or(s.PageSizeBytes, paging.DefaultSize), MaxAttempts: s.MaxAttempts,
			TimeoutSeconds: cmp.Or(s.TimeoutSeconds, new(0)),
			CollectSize:    s.CollectSize, QueuePrefix: s.QueuePrefix, SourcePath: c.Origin.File,
		}
		shown.Output.Notify, shown.Output.Queue = s.Output.Notify, s.Output.Queue
		for _, o := range s.Output.List { // This reply has room for one of each.
			shown.Output.Notify, shown.Output.Queue = cmp.Or(shown.Output.Notify, o.Backend), cmp.Or(shown.Output.Queue, o.Queue)
		}
		if s.CollectSize > 0 {
			shown.CollectBy, shown.CollectTimeout = s.CollectBy, s.CollectTimeoutSeconds
		}
		return shown
	}), nil
}
