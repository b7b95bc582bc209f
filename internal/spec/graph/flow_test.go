package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"leather/api"
	"leather/internal/spec/graph"
	"leather/store"
)

// resources reads lines of the form "Kind name fields".
func resources(t *testing.T, lines ...string) api.Set {
	t.Helper()
	set := api.Set{}
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		obj := api.FindKind(parts[0]).New(parts[1]).(api.Object)
		if err := yaml.UnmarshalStrict([]byte("{"+parts[2]+"}"), obj); err != nil {
			t.Fatal(err)
		}
		set[obj.Ref()] = obj
	}
	return set
}

func same(t *testing.T, want, got []string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEdgesFollowTheWorkAndLeadRight(t *testing.T) {
	g := graph.Of(resources(t,
		`Webhook gh spec: {source: github}`,
		`Route prs spec: {match: {source: github, eventType: push}, curing: review}`,
		`Curing review spec: {queuePrefix: pr, output: {queue: done, branches: [{when: bad, queue: "fix/{{hide_id}}"}]}}`,
		`Curing fix spec: {queuePrefix: fix, output: {queue: "pr/{{hide_id}}"}}`,
		`Curing end spec: {queue: done, output: {notify: pager, "on": failure}}`,
		`Curing mourn spec: {queue: done-dlq, output: {queue: done-dlq}}`,
		`Worker feed spec: {output: {queue: news}}`,
		`Lifecycle digest spec: {queueInput: news, output: [{type: file, path: out.md}, {type: http, url: "http://localhost/key"}]}`,
	), nil)
	nodes := map[string]*graph.Node{}
	for _, n := range g.Nodes {
		nodes[n.ID] = n
	}
	var edges []string
	for _, e := range g.Edges {
		arrow := " > "
		if e.Back {
			arrow = " back to "
		} else if nodes[e.From].Column >= nodes[e.To].Column {
			t.Errorf("%s does not lead right to %s", e.From, e.To)
		}
		edges = append(edges, strings.TrimSpace(e.From+arrow+e.To+" "+e.Label))
	}
	same(t, []string{
		"webhook/gh > route/prs push", "route/prs > queue/pr/*", "queue/pr/* > curing/review",
		"curing/review > queue/fix/* bad", "queue/fix/* > curing/fix", "curing/fix back to queue/pr/*",
		"curing/review > queue/done otherwise", "queue/done > curing/end",
		"curing/end > output/curing/end/artifacts", "curing/end > notifier/pager on failure",
		"curing/end > queue/done-dlq dead letters", "queue/done-dlq > curing/mourn", "curing/mourn back to queue/done-dlq",
		"worker/feed > queue/news", "queue/news > lifecycle/digest",
		"lifecycle/digest > output/lifecycle/digest/out.md", "lifecycle/digest > output/lifecycle/digest/http",
	}, edges)
	hook, end, feed := nodes["webhook/gh"], nodes["curing/end"], nodes["worker/feed"]
	if hook.Group != end.Group || hook.Group == feed.Group {
		t.Errorf("the groups are %d, %d and %d", hook.Group, end.Group, feed.Group)
	}
}

func TestNodesSayWhatTheyHoldAndWhatIsWrong(t *testing.T) {
	g := graph.Of(resources(t,
		`Webhook gh spec: {}`,
		`Route lost spec: {match: {source: api}, curing: gone}`,
		`Queue join status: {conditions: [{type: Ready, status: "False", reason: Suspended}]}`,
		`Curing join spec: {queuePrefix: join}, status: {conditions: [{type: Ready, status: "False", reason: AgentNotFound}]}`,
	), []*store.Counts{
		{Queue: "join/1", Waiting: 2}, {Queue: "join/2", Waiting: 1, Running: 1}, {Queue: "join/3-dlq", Waiting: 4},
		{Queue: "stray/1", Waiting: 1}, {Queue: "stray/2", Waiting: 1},
	})
	var got []string
	for _, n := range g.Nodes {
		got = append(got, fmt.Sprintf("%s %d/%d/%d %s%s", n.ID, n.Depth, n.Running, n.Dead, n.Reason, n.Warning))
	}
	same(t, []string{
		"webhook/gh 0/0/0 no Route matches the source gh", "route/lost 0/0/0 ", "curing/gone 0/0/0 NotFound",
		"queue/join/* 3/1/4 Suspended", "curing/join 0/0/0 AgentNotFound", "output/curing/join/artifacts 0/0/0 ",
		"queue/stray/* 2/0/0 nothing consumes this queue, so its items wait",
	}, got)
}
