package app

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"go.uber.org/goleak"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/dev/modeltest"
	"leather/internal/dev/statustest"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work/intake"
	"leather/mcp"
	"leather/store"
)

// TestMain fails if any server leaves a goroutine behind. Given "shell-mcp FILE", the test binary is an MCP server.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "shell-mcp" {
		os.Exit(mcp.ShellMain(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "LEATHER_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

// rig is a server that watches directories under root. Its rescan is too slow to pass a test.
type rig struct {
	*testing.T
	root  string
	model *modeltest.Server
	// store is a handle of the test's own, which outlasts each server.
	store  *store.Store
	server *Server
	clock  clock
	// settings are further lines of config.yaml.
	settings string
}

const patience = 25 * time.Second

func newRig(t *testing.T) *rig {
	r := &rig{T: t, root: t.TempDir(), model: modeltest.New(t)}
	var err error
	r.store, err = store.Open(t.Context(), t.TempDir())
	r.must(err)
	t.Cleanup(func() {
		r.stop()
		r.must(r.store.Close())
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.root, name) }

func (r *rig) start(dirs ...string) {
	r.Helper()
	r.save("config.yaml", "model: test\nllm_endpoint: "+r.model.URL+"\n"+r.settings)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags)
	r.must(flags.Parse([]string{"--config", r.path("config.yaml"), "--state-dir", r.store.Dir()}))
	settings, err := config.Load(flags)
	r.must(err)
	o := ServerOptions{
		Command: "test", Settings: settings, Secrets: &secret.Resolver{At: load.Literal, Setting: settings.Value},
		Log:         slog.New(slog.DiscardHandler),
		sourceClock: r.clock.now,
	}
	for _, dir := range dirs {
		o.Paths = append(o.Paths, r.path(dir))
	}
	r.server, err = StartServer(r.Context(), o)
	r.must(err)
}

func (r *rig) stop() { r.stopWithin(patience) }

func (r *rig) stopWithin(grace time.Duration) {
	r.Helper()
	if r.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	r.must(r.server.Shutdown(ctx))
	r.must(r.server.Close())
	r.server = nil
}

// save renames a file into place.
func (r *rig) save(name, content string) {
	r.Helper()
	temporary := filepath.Join(filepath.Dir(r.path(name)), ".saving")
	r.must(os.MkdirAll(filepath.Dir(temporary), 0o700))
	r.must(os.WriteFile(temporary, []byte(content), 0o600))
	r.must(os.Rename(temporary, r.path(name)))
}

// link points a symlink somewhere in one step.
func (r *rig) link(name, target string) {
	r.Helper()
	temporary := filepath.Join(filepath.Dir(r.path(name)), "..linking")
	r.must(os.Symlink(target, temporary))
	r.must(os.Rename(temporary, r.path(name)))
}

func agentFile(name, prompt string) string { return "---\nname: " + name + "\n---\n" + prompt + "\n" }

// await waits until the server has settled on a state in which got returns want, and every status is sound.
func await[T any](r *rig, want T, got func() T) {
	r.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		r.must(r.server.manager.Settle(r.Context()))
		diff, unsound := cmp.Diff(want, got()), statustest.Check(r.stored("")...)
		if diff == "" && unsound == nil {
			return
		}
		if time.Now().After(deadline) {
			r.Fatalf("gave up (-want +got):\n%s\nstatus: %v", diff, unsound)
		}
	}
}

func (r *rig) stored(kind string) []api.Object {
	r.Helper()
	objects, err := r.store.Read(r.Context()).Resources(kind)
	r.must(err)
	return objects
}

// awaitAgents waits until the ready agents are these, each as NAME=PROMPT.
func (r *rig) awaitAgents(want ...string) {
	r.Helper()
	await(r, want, func() (got []string) {
		for _, obj := range r.stored(api.KindAgent) {
			if a := obj.(*api.Agent); api.IsReady(a) {
				got = append(got, a.Name+"="+strings.TrimSpace(a.Spec.SystemPrompt))
			}
		}
		return got
	})
}

// awaitReason waits for the reason of a resource's condition.
func (r *rig) awaitReason(kind, name, condition, want string) {
	r.Helper()
	await(r, want, func() string {
		obj := r.server.Catalog().Get(api.Ref{Kind: kind, Name: name})
		if obj != nil && obj.CommonStatus().Condition(condition) != nil {
			return obj.CommonStatus().Condition(condition).Reason
		}
		return ""
	})
}

func (r *rig) submit(queue string) {
	r.Helper()
	req := intake.Request{Content: []byte("text"), Kind: "note", Queue: queue}
	_, err := intake.Submit(r.Context(), r.server.Store(), r.server.Catalog(), req)
	r.must(err)
}

// artifacts describes each artifact by what made it, sorted.
func (r *rig) artifacts() (lines []string) {
	r.Helper()
	all, err := r.store.Read(r.Context()).Artifacts(store.ArtifactFilter{})
	r.must(err)
	for _, a := range all {
		firstWord := strings.Fields(strings.ReplaceAll(a.Content, "|", " "))[0]
		lines = append(lines, fmt.Sprint(a.Curing, " ", a.Queue, " ", a.Agent, " ", a.Revision, " ", firstWord))
	}
	slices.Sort(lines)
	return lines
}
