package app

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"leather/api"
	"leather/internal/spec/load"
)

// step is one thing that a user does to one of two agents and two curings.
type step struct {
	verb          string
	file, variant int
	// stopped does it between a shutdown and a start.
	stopped bool
}

var (
	files = []string{"a0.agent.md", "a1.agent.md", "c0.curing.yaml", "sub/c1.curing.yaml"}
	steps = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{
			verb: rapid.SampledFrom([]string{"save", "delete", "break", "save"}).Draw(t, "verb"),
			file: rapid.IntRange(0, len(files)-1).Draw(t, "file"), variant: rapid.IntRange(0, 4).Draw(t, "variant"),
			stopped: rapid.IntRange(0, 2).Draw(t, "stopped") == 1,
		}
	}), 8, 12)
)

func (s step) content() string {
	if s.file < 2 {
		return agentFile(fmt.Sprint("a", s.file), fmt.Sprint("prompt", s.variant))
	}
	return fmt.Sprintf("name: c%d\nagent: a%d\nqueue: q%[1]d-%[3]d\nsuspend: %t\n",
		s.file-2, s.variant%2, s.variant/2%2, s.variant == 4)
}

// editor does steps in "w", and keeps the last good files in "good".
type editor struct {
	*rig
	// sound says of each file in "w" whether it loads.
	sound map[string]bool
}

func (h editor) do(s step) {
	switch name := files[s.file]; s.verb {
	case "save":
		h.save("w/"+name, s.content())
		h.save("good/"+name, s.content())
		h.sound[name] = true
	case "break":
		h.save("w/"+name, "---\nname: [\n---\n")
		h.sound[name] = false
	case "delete":
		h.must(os.RemoveAll(h.path("w/" + name)))
		delete(h.sound, name)
	}
	// A deletion counts once no file is broken, and never for the whole directory.
	for _, name := range files {
		if _, exists := h.sound[name]; !exists && len(h.sound) > 0 && !h.broken() {
			h.must(os.RemoveAll(h.path("good/" + name)))
		}
	}
}

func (h editor) broken() bool { return slices.Contains(slices.Collect(maps.Values(h.sound)), false) }

func (h editor) converge() {
	h.Helper()
	await(h.rig, specs(new(load.Loader).Path(h.path("good")).Objects), func() map[api.Ref]string {
		return specs(append(h.stored(api.KindAgent), h.stored(api.KindCuring)...))
	})
	await(h.rig, h.broken(), func() bool { return len(h.stored(api.KindSource)[0].(*api.Source).Status.Problems) > 0 })
}

func specs(objects []api.Object) map[api.Ref]string {
	all := map[api.Ref]string{}
	for _, obj := range objects {
		data, _ := json.Marshal(obj.SpecValue())
		all[obj.Ref()] = string(data)
	}
	return all
}

// probe puts an item on every queue that a curing may ever have consumed, and returns what became of them.
func (r *rig) probe() (outcome []string) {
	r.must(r.server.manager.Settle(r.Context()))
	ready := 0
	for _, c := range r.stored(api.KindCuring) {
		outcome = append(outcome, c.Ref().String()+" "+c.CommonStatus().Condition(api.Ready).Reason)
		if api.IsReady(c) {
			ready++
		}
	}
	for _, queue := range []string{"q0-0", "q0-1", "q1-0", "q1-1"} {
		r.submit(queue)
	}
	await(r, ready, func() int { return len(r.artifacts()) })
	r.stop() // lets a consumer that should be gone finish what it took
	return append(outcome, r.artifacts()...)
}

func TestWhatRunsEqualsAFreshStartOnTheLastGoodFiles(t *testing.T) {
	t.Parallel()
	for seed := range 10 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := editor{newRig(t), map[string]bool{}}
			for file := range files {
				h.do(step{verb: "save", file: file, variant: file % 2})
			}
			h.start("w")
			for _, s := range steps.Example(seed) {
				t.Logf("%+v", s)
				if s.stopped {
					h.stop()
				}
				h.do(s)
				if s.stopped {
					h.start("w")
				}
				h.converge()
			}
			fresh := newRig(t)
			fresh.must(os.CopyFS(fresh.path("w"), os.DirFS(h.path("good"))))
			fresh.start("w")
			if diff := cmp.Diff(fresh.probe(), h.probe()); diff != "" {
				t.Errorf("(-fresh +edited):\n%s", diff)
			}
		})
	}
}
