package server

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/internal/base/textx"
)

// defaultLimit is how many records a list holds unless it is given a limit.
const defaultLimit = 100

// query picks objects of one kind.
type query struct {
	kind   *api.Kind
	labels labels.Selector
	fields fields.Selector
	// limit and after page through records; a limit of 0 is all.
	limit int
	after string
	// since leaves out the records created before it, and prefix those whose names start otherwise.
	since  time.Time
	prefix string
	// bytes is how much of an artifact's content to answer with; 0 is all.
	bytes int
}

func findKind(name string) (*api.Kind, error) {
	if kind := api.FindKind(name); kind != nil {
		return kind, nil
	}
	return nil, Refuse(http.StatusNotFound, "there is no kind %q", name)
}

func (s *Server) parseQuery(r *http.Request, kind *api.Kind) (q query, err error) {
	params := r.URL.Query()
	q.kind, q.after = kind, params.Get("continue")
	within, err := sinceParam(r, 0)
	if err != nil {
		return q, err
	}
	if within > 0 && !kind.Record {
		return q, Refuse(http.StatusBadRequest, "since is for records, such as runs, and not for %s", kind.Plural())
	}
	if within > 0 {
		q.since = s.opts.Store.Now().Add(-within)
	}
	q.labels, err = labels.Parse(params.Get("labelSelector"))
	if err != nil {
		return q, Refuse(http.StatusBadRequest, "label selector: %v", err)
	}
	q.fields, err = fields.ParseSelector(params.Get("fieldSelector"))
	if err != nil {
		return q, Refuse(http.StatusBadRequest, "field selector: %v", err)
	}
	known := selectable(q.kind.New(""))
	for _, term := range q.fields.Requirements() {
		if !known.Has(term.Field) {
			return q, Refuse(http.StatusBadRequest, "%s cannot be selected by %q, only by %s",
				q.kind.Plural(), term.Field, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	q.bytes, err = countParam(r, "bytes", 0)
	if err != nil {
		return q, err
	}
	q.limit, err = countParam(r, "limit", defaultLimit)
	return q, err
}

func countParam(r *http.Request, name string, unset int) (int, error) {
	params := r.URL.Query()
	if !params.Has(name) {
		return unset, nil
	}
	n, err := strconv.Atoi(params.Get(name))
	if err != nil || n < 0 {
		return 0, Refuse(http.StatusBadRequest, "%s %q is not a count", name, params.Get(name))
	}
	return n, nil
}

func sinceParam(r *http.Request, unset time.Duration) (time.Duration, error) {
	text := r.URL.Query().Get("since")
	if text == "" {
		return unset, nil
	}
	since, err := time.ParseDuration(text)
	if err != nil || since <= 0 {
		return 0, Refuse(http.StatusBadRequest, "since %q is not a duration such as 24h", text)
	}
	return since, nil
}

func (q query) matches(obj api.Named) bool {
	if obj.Head().CreationTimestamp.Before(q.since) {
		return false
	}
	return q.labels.Matches(labels.Set(obj.Head().Labels)) && (q.fields.Empty() || q.fields.Matches(selectable(obj)))
}

// shorten cuts the content of an artifact, if the query asks for that.
func (q query) shorten(obj api.Named, scrub func(string) string) {
	if artifact, ok := obj.(*api.Artifact); ok && q.bytes > 0 {
		artifact.Content = textx.Head(scrub(artifact.Content), q.bytes)
	}
}

// exact returns the one value that the query allows in a field, or "".
func (q query) exact(field string) string {
	value, _ := q.fields.RequiresExactMatch(field)
	return value
}

// ref returns the one object that the query allows in a field, or the zero Ref.
func (q query) ref(field string) api.Ref {
	if ref := (api.Ref{Kind: q.exact(field + ".kind"), Name: q.exact(field + ".name")}); ref.Kind != "" && ref.Name != "" {
		return ref
	}
	return api.Ref{}
}

// selectable returns the fields that a field selector can name.
func selectable(obj api.Named) fields.Set {
	set := fields.Set{}
	if own := api.KindOf(obj).Selectable; own != nil {
		set = own(obj)
	}
	set["metadata.name"] = obj.Head().Name
	return set
}

// flag reads a parameter that is off unless it is true or 1.
func flag(r *http.Request, name string) bool {
	on, _ := strconv.ParseBool(r.URL.Query().Get(name))
	return on
}
