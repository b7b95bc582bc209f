package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

// fixture is a real store behind a real listener, with no controllers.
type fixture struct {
	*testing.T
	store  *store.Store
	server *server.Server
	web    *httptest.Server
	client *client.Client
}

func setup(t *testing.T, live *server.Live) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t}
	var err error
	f.store, err = store.Open(t.Context(), t.TempDir())
	f.check(err)
	if live != nil && live.Webhooks != nil {
		live.Webhooks.Store = f.store
	}
	f.server = server.New(server.Options{Store: f.store, Live: live})
	f.web = httptest.NewUnstartedServer(nil)
	f.web.Config = server.NewHTTP(f.server, slog.New(slog.DiscardHandler))
	f.web.Start()
	f.web.Client().Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
	f.client = client.Remote(f.web.URL, "", nil)
	t.Cleanup(func() {
		f.web.Close()
		f.check(f.store.Close())
	})
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

// record stores a run as it stands, with new steps of its journal.
func (f *fixture) record(run *api.Run, steps ...json.RawMessage) {
	f.Helper()
	progress := store.Progress{Steps: steps, Usage: run.Usage, Cost: run.Cost}
	f.check(f.store.Record(f.Context(), run, progress, new(bool)))
}

// send returns the status code and the body of the reply.
func (f *fixture) send(method, path, body string, header ...string) (int, string) {
	f.Helper()
	req, err := http.NewRequestWithContext(f.Context(), method, f.web.URL+path, strings.NewReader(body))
	f.check(err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := f.web.Client().Do(req)
	f.check(err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	f.check(err)
	return resp.StatusCode, string(data)
}

func manifest(kind, name, spec string) json.RawMessage {
	return fmt.Appendf(nil, `{"apiVersion":"leather/v1","kind":%q,"metadata":{"name":%q,"labels":{"kind":%[1]q}},"spec":%[3]s}`,
		kind, name, spec)
}

func agent(name, prompt string) json.RawMessage {
	return manifest("Agent", name, fmt.Sprintf(`{"systemPrompt":%q}`, prompt))
}

func (f *fixture) apply(objects ...json.RawMessage) {
	f.Helper()
	_, err := f.client.Apply(f.Context(), wire.Apply{Sources: []wire.Declared{{Owner: "/site", Objects: objects}}})
	f.check(err)
}

func (f *fixture) names(q client.Query) (names []string) {
	f.Helper()
	list, err := f.client.List(f.Context(), q)
	f.check(err)
	for _, obj := range list.Items {
		names = append(names, obj.Head().Name)
	}
	return names
}

func all(kind string) client.Query { return client.Query{Kind: api.FindKind(kind)} }

func (f *fixture) startRun(name, agent string) *api.Run {
	f.Helper()
	run := &api.Run{Header: api.NewHeader(api.KindRun, name), Agent: agent, Queue: "inbox"}
	fresh := &store.NewRun{Run: *run, Definition: store.NewBlob([]byte("{}"))}
	f.check(f.store.Start(f.Context(), fresh))
	return &fresh.Run
}

// setReady stands in for a controller.
func (f *fixture) setReady(ref api.Ref, ready api.Condition) {
	f.Helper()
	obj, err := f.store.Read(f.Context()).Resource(ref)
	f.check(err)
	ready.Type = api.Ready
	*obj.CommonStatus() = api.Status{ObservedGeneration: obj.Head().Generation, Conditions: []api.Condition{ready}}
	f.check(f.store.UpdateStatuses(f.Context(), store.StatusBatch{Objects: api.NewSet(obj)}))
}
