package builtin

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
	"leather/internal/spec/load"
)

// rig is a provider whose tools are registered. Its work directory has a sibling, outside.
type rig struct {
	*Provider
	t        *testing.T
	settings Settings
	catalog  api.Set
	space    tools.Workspace
	outside  string
	// approved has each call made as if a person had approved it.
	approved bool
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, catalog: api.Set{}, space: tools.Workspace{Dir: t.TempDir()}, outside: t.TempDir()}
	r.settings = Settings{ConfirmDangerous: true, StateDir: t.TempDir()}
	r.settings.Guarded.LoadedPaths = func(dir string) []string {
		return []string{filepath.Join(dir, "config.yaml"), filepath.Join(dir, ".agents/skills")}
	}
	r.settings.Guarded.SecretVariables = []string{"LEATHER_TOKEN"}
	t.Cleanup(func() { must(t, sandbox.RemoveAll(r.settings.StateDir)) })
	secrets := &secret.Resolver{Setting: func(name string) string { return "value-of-" + name }}
	registry, err := tools.NewRegistry(tools.Options{Secrets: secrets})
	must(t, err)
	r.Provider = New(Options{
		Settings: func() Settings { return r.settings }, Catalog: r.catalog, Registry: registry, Secrets: secrets,
		Loader: Loader{MayDeclare: load.MayDeclare, Declares: load.Declares, Includes: load.Includes},
	})
	registry.Register(r.Tools()...)
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) ctx() context.Context {
	return tools.WithApproval(tools.WithRun(r.t.Context(), nil, r.space), r.approved)
}

func (r *rig) path(name string) string { return absolute(r.space.Dir, name) }

func (r *rig) save(name, content string) {
	r.t.Helper()
	must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	must(r.t, os.WriteFile(r.path(name), []byte(content), 0o700))
}

// content returns what a file holds, or "absent".
func (r *rig) content(name string) string {
	data, err := os.ReadFile(r.path(name))
	if err != nil {
		return "absent"
	}
	return string(data)
}

type args map[string]any

// call returns what the model would see.
func (r *rig) call(name string, a args) string {
	r.t.Helper()
	scope := tools.Scope{Tools: []string{name}}
	set, err := r.web.registry.Bind(tools.Collect(r.catalog, scope), scope, false)
	must(r.t, err)
	raw, err := json.Marshal(a)
	must(r.t, err)
	text, err := set.Find(name).Call(r.ctx(), raw)
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func (r *rig) same(want, got any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("(-want +got)\n%s", diff)
	}
}

func (r *rig) holds(part, got string) {
	r.t.Helper()
	if !strings.Contains(got, part) {
		r.t.Errorf("want %q in %.500q", part, got)
	}
}

func (r *rig) refuses(why, tool string, a args) {
	r.t.Helper()
	if got := r.call(tool, a); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, why) {
		r.t.Errorf("%s %v = %.500q, want an error with %q", tool, a, got, why)
	}
}
