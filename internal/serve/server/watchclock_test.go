package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/store"
)

func TestWatchSeesARecordAfterTheClockWasSetBack(t *testing.T) {
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	sent := httptest.NewRecorder()
	wt := &recordWatcher{watcher: &watcher{
		Server: &Server{opts: Options{Store: st}}, stream: stream{w: sent}, request: httptest.NewRequest(http.MethodGet, "/", nil),
		query: query{kind: api.FindKind("events"), labels: labels.Everything(), fields: fields.Everything()},
	}}
	if err := wt.look(st.Read(t.Context())); err != nil {
		t.Fatal(err)
	}
	wt.since = time.Now().Add(time.Hour)
	if err := st.Update(t.Context(), func(tx *store.Tx) error { return tx.AddEvent(api.Ref{}, api.EventNormal, "Afterwards", "") }); err != nil {
		t.Fatal(err)
	}
	if err := wt.look(st.Read(t.Context())); err != nil || !strings.Contains(sent.Body.String(), "Afterwards") {
		t.Errorf("sent %q, %v", sent.Body, err)
	}
}
