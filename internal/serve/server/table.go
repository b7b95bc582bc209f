package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"leather/api"
)

// Columns returns all the columns of a kind's table. The last, REASON, is there
// if one of the objects has something to say in it, or always.
func Columns(kind *api.Kind, objects []api.Named, always bool) []api.Column {
	columns := []api.Column{{Name: "NAME", Value: func(obj api.Named, _ time.Time) string { return obj.Head().Name }}}
	if !kind.Record {
		columns = append(columns, api.Column{Name: "READY", Value: readiness})
	}
	columns = append(columns, kind.Columns...)
	columns = append(columns, api.Column{Name: "AGE", Value: age})
	canSay := !kind.Record || kind.Reason != nil
	if always && canSay || slices.ContainsFunc(objects, func(obj api.Named) bool { return trouble(obj) != "" }) {
		columns = append(columns, api.Column{Name: "REASON", Value: func(obj api.Named, _ time.Time) string { return trouble(obj) }})
	}
	return columns
}

func readiness(obj api.Named, _ time.Time) string {
	if ready := obj.(api.Object).CommonStatus().Condition(api.Ready); ready != nil {
		return string(ready.Status)
	}
	return string(metav1.ConditionUnknown)
}

func age(obj api.Named, now time.Time) string {
	if created := obj.Head().CreationTimestamp; !created.IsZero() {
		return duration.HumanDuration(max(now.Sub(created), 0))
	}
	return ""
}

// trouble says what is wrong with a resource or a run, or nothing.
func trouble(named api.Named) string {
	if reason := api.KindOf(named).Reason; reason != nil {
		return reason(named)
	}
	obj, ok := named.(api.Object)
	if !ok {
		return ""
	}
	var found []string
	for _, conditionType := range []string{api.Ready, api.Synced, api.Degraded, api.Progressing} {
		switch c := obj.CommonStatus().Condition(conditionType); {
		case c == nil, (c.Status == metav1.ConditionTrue) != (c.Type == api.Degraded) && c.Reason != api.ReasonUndone:
		case c.Type == api.Progressing && len(found) > 0 && strings.HasSuffix(found[0], c.Message):
			found[0] = c.Reason + ": " + c.Message // Ready only repeats it
		case c.Reason == api.ReasonNoServer && api.IsSuspended(obj):
			found = append(found, c.Reason, api.ReasonSuspended)
		case c.Reason == api.ReasonNoServer, c.Message == "":
			found = append(found, c.Reason)
		default:
			found = append(found, c.Reason+": "+c.Message)
		}
	}
	return strings.Join(found, "; ")
}

func wantsTable(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "as=Table") }

// shaped returns one object in the form that the request accepts.
func shaped(r *http.Request, kind *api.Kind, obj api.Named) any {
	if !wantsTable(r) {
		return obj
	}
	return tableReply(r, kind, []api.Named{obj})
}

func tableReply(r *http.Request, kind *api.Kind, objects []api.Named) *metav1.Table {
	table := &metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, Rows: []metav1.TableRow{}}
	columns, now := Columns(kind, objects, flag(r, "watch")), time.Now()
	for _, c := range columns {
		definition := metav1.TableColumnDefinition{Name: c.Name, Type: "string"}
		if c.Wide {
			definition.Priority = 1
		}
		table.ColumnDefinitions = append(table.ColumnDefinitions, definition)
	}
	table.ColumnDefinitions[0].Format = "name"
	include := metav1.IncludeObjectPolicy(r.URL.Query().Get("includeObject"))
	for _, obj := range objects {
		row := metav1.TableRow{Object: rowObject(obj, cmp.Or(include, metav1.IncludeMetadata))}
		for _, c := range columns {
			row.Cells = append(row.Cells, c.Value(obj, now))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func rowObject(obj api.Named, include metav1.IncludeObjectPolicy) runtime.RawExtension {
	var part any
	switch include {
	case metav1.IncludeObject:
		part = obj
	case metav1.IncludeMetadata:
		part = api.Header{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata", Metadata: obj.Head().Metadata}
	}
	data, _ := json.Marshal(part) // what the store decoded also encodes
	return runtime.RawExtension{Raw: data}
}
