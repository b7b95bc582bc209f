package tools_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/mcp"
)

func workshop(t *testing.T) (*tools.Registry, api.Set) {
	running := map[string]*mcp.Server{"git": runGit(t), "broken": keep(t, mcp.Config{Command: "gitt"})}
	running["my__git"] = running["git"]
	return newBench(t, tools.Options{Servers: func(name string) *mcp.Server { return running[name] }}), api.NewSet(
		server("git"), server("my__git"), server("broken"), server("idle"),
		skill("hub", web("hub_get", ""), web("hub_post", "post")),
		skill("vcs", alias("publish", "git", "push")),
		skill("stale", alias("old", "git", "statos")),
		skill("lost", alias("far", "nowhere", "x")),
		skill("one", web("twin", "")), skill("two", web("twin", "")),
		skill("odd", web("odd__name", "")),
		toolset("repo", api.ToolsetSpec{Tools: list("git__status", "hub_*")}),
	)
}

func TestBindResolves(t *testing.T) {
	b, cat := workshop(t)
	for name, c := range map[string]struct {
		scope tools.Scope
		want  []string
	}{
		"nothing": {tools.Scope{}, nil},
		"in order, each once": {
			tools.Scope{Skills: list("vcs", "hub"), Toolsets: list("repo"), Tools: list("publish")},
			list("publish", "hub_get", "hub_post", "git__status"),
		},
		"one tool of a skill": {tools.Scope{Tools: list("hub_post")}, list("hub_post")},
		"a glob on a server": {
			tools.Scope{Tools: list("git__*s[ht]*")}, list("git__push", "git__refs_list_all_HASH", "git__status"),
		},
		"a glob over servers":          {tools.Scope{Tools: list("*git__push")}, list("git__push", "my__git__push")},
		"a server with __ in its name": {tools.Scope{Tools: list("my__git__status")}, list("my__git__status")},
		"a skill tool with __":         {tools.Scope{Tools: list("odd__name")}, list("odd__name")},
	} {
		t.Run(name, func(t *testing.T) {
			got := namesOf(bind(t, b, cat, c.scope), nil)
			for i := range got {
				got[i] = regexp.MustCompile(`[0-9a-f]{8}$`).ReplaceAllString(got[i], "HASH")
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBindSaysWhatIsMissing(t *testing.T) {
	b, cat := workshop(t)
	for _, c := range []struct {
		scope                tools.Scope
		ref, reason, message string
		missing              string // with optional; empty if it fails even so
	}{
		{tools.Scope{Skills: list("hubb")}, "skill/hubb", "SkillNotFound", `skill "hubb" not found; did you mean "hub"?`, "skill/hubb"},
		{
			tools.Scope{Toolsets: list("Repo")}, "toolset/Repo", "ToolsetNotFound",
			`toolset "Repo" not found; did you mean "repo"?`, "toolset/Repo",
		},
		{tools.Scope{Tools: list("hub_gte")}, "/", "ToolNotFound", `tool "hub_gte" not found; did you mean "hub_get"?`, "tool/hub_gte"},
		{
			tools.Scope{Tools: list("status")}, "/", "ToolNotFound",
			`tool "status" not found in any skill; an MCP tool is written server__tool`, "tool/status",
		},
		{
			tools.Scope{Tools: list("git__psuh")}, "/", "ToolNotFound",
			`tool "git__psuh" not found on mcpserver "git"; did you mean "git__push"?`, "tool/git__psuh",
		},
		{tools.Scope{Tools: list("git__zz*")}, "/", "ToolNotFound", `tool "git__zz*" not found on mcpserver "git"`, "tool/git__zz*"},
		{
			tools.Scope{Skills: list("stale")}, "/", "ToolNotFound",
			`tool "old" not found: mcpserver "git" has no tool "statos"; did you mean "status"?`, "tool/old",
		},
		{
			tools.Scope{Tools: list("gti__*")}, "mcpserver/gti", "MCPServerNotFound",
			`mcpserver "gti" not found; did you mean "git"?`, "mcpserver/gti",
		},
		{
			tools.Scope{Skills: list("lost")}, "mcpserver/nowhere", "MCPServerNotFound", `mcpserver "nowhere" not found`,
			"mcpserver/nowhere",
		},
		{
			tools.Scope{Tools: list("broken__*")}, "mcpserver/broken", "MCPServerNotReady",
			`mcpserver "broken" is not ready: executable "gitt" not found`, "",
		},
		{
			tools.Scope{Tools: list("idle__x")}, "mcpserver/idle", "MCPServerNotReady",
			`mcpserver "idle" is not ready: it is not running`, "",
		},
		{
			tools.Scope{Tools: list("twin")}, "/", "DuplicateTool",
			`tool "twin" is defined by both skill/one and skill/two; rename one`, "",
		},
	} {
		t.Run(c.message, func(t *testing.T) {
			c.scope.Tools = append(c.scope.Tools, "hub_get")
			l := stored(t, tools.Collect(cat, c.scope))
			_, err := b.Bind(l, c.scope, false)
			u, ok := errors.AsType[*tools.Unavailable](err)
			if !ok {
				t.Fatalf("error = %v", err)
			}
			if diff := cmp.Diff(list(c.ref, c.reason, c.message), list(u.Ref.String(), u.Reason, u.Message)); diff != "" {
				t.Error(diff)
			}
			set, err := b.Bind(l, c.scope, true)
			if (err != nil) != (c.missing == "") {
				t.Fatalf("optional: error = %v", err)
			} else if err == nil && !cmp.Equal(list(c.missing, "hub_get"), append(set.Missing, namesOf(set, nil)...)) {
				t.Errorf("optional: missing %v, tools %v", set.Missing, namesOf(set, nil))
			}
		})
	}
}

func TestPolicyHoldsUnderEveryName(t *testing.T) {
	b, cat := workshop(t)
	everything := tools.Scope{Skills: list("vcs", "hub"), Tools: list("git__push", "git__status")}
	for name, c := range map[string]struct {
		spec api.ToolsetSpec
		want []string
	}{
		"marked as server__tool": {
			api.ToolsetSpec{Tools: list("git__*"), RequireApproval: list("git__pu*")}, list("publish", "git__push"),
		},
		"marked by its alias": {
			api.ToolsetSpec{Tools: list("publish"), RequireApproval: list("publish")}, list("publish", "git__push"),
		},
		"a star covers its own only": {api.ToolsetSpec{Tools: list("hub_post"), RequireApproval: list("*")}, list("hub_post")},
		"named but not a member": {
			api.ToolsetSpec{Tools: list("git__status"), RequireApproval: list("hub_post")}, list("hub_post"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			guard := toolset("guard", c.spec)
			cat[guard.Ref()] = guard
			set := bind(t, b, cat, everything, tools.Scope{Toolsets: list("guard")})
			got := namesOf(set, func(t *tools.Tool) bool { return t.NeedsApproval && t.ApprovalTimeout == 24*time.Hour })
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestIdempotenceTimeoutsAndWarnings(t *testing.T) {
	b, cat := workshop(t)
	for _, ts := range []*api.Toolset{
		toolset("a", api.ToolsetSpec{
			Tools: list("hub_*", "git__status", "git__push", "git__fail"), Idempotent: list("git__fail", "zzz*"),
			RequireApproval: list("push", "hub_post"),
		}),
		toolset("b", api.ToolsetSpec{Tools: list("hub_post"), RequireApproval: list("*"), ApprovalTimeout: api.Duration(time.Hour)}),
	} {
		cat[ts.Ref()] = ts
	}
	set := bind(t, b, cat, tools.Scope{Toolsets: list("a", "b")})
	if diff := cmp.Diff(list("hub_get", "git__status", "git__fail"), namesOf(set, func(t *tools.Tool) bool {
		return t.Idempotent
	})); diff != "" {
		t.Error(diff)
	}
	if got := set.Find("hub_post").ApprovalTimeout; got != time.Hour {
		t.Errorf("timeout = %s, want the shorter", got)
	}
	want := list(
		`toolset "a": requireApproval entry "push" matches none of its tools, `+
			`so no call waits for approval because of it; did you mean "git__push"?`,
		`toolset "a": idempotent entry "zzz*" matches none of its tools, so it has no effect; `+
			`remove it, or use a name that leather describe toolset/a lists`,
	)
	if diff := cmp.Diff(want, set.Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestNamesAndSchemasSuitProviders(t *testing.T) {
	b, cat := workshop(t)
	long := strings.Repeat("n", 70)
	s := skill("long", alias(long+"1", "git", "status"), alias(long+"2", "git", "push"))
	cat[s.Ref()] = s
	set := bind(t, b, cat, tools.Scope{Skills: list("long"), Tools: list("git__refs/list.all")})
	for i, want := range list("status {}", "push {}", "refs/list.all {}") {
		tool := set.Tools[i]
		if !regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`).MatchString(tool.Name) ||
			string(tool.Schema) != `{"properties":{},"type":"object"}` {
			t.Errorf("providers would refuse %s %s", tool.Name, tool.Schema)
		}
		if got, err := set.Find(tool.Name).Call(t.Context(), nil); got != want {
			t.Errorf("%s reached %q, %v; want %q", tool.Name, got, err, want)
		}
	}
}

func TestMCPCalls(t *testing.T) {
	closed, git := runGit(t), runGit(t)
	closed.Close(t.Context())
	next := []*mcp.Server{git, closed, git}
	var failures []tools.Failure
	secrets := new(secret.Resolver)
	secrets.Remember("hunter2secret")
	b := newBench(t, tools.Options{Secrets: secrets, OnFailure: func(f tools.Failure) { failures = append(failures, f) },
		Servers: func(string) *mcp.Server {
			s := next[0]
			next = next[min(1, len(next)-1):]
			return s
		}})
	set := bind(t, b, api.NewSet(server("git")), tools.Scope{Tools: list("git__*")})
	args := json.RawMessage(`{"a":"hunter2secret"}`)
	if got, err := set.Find("git__push").Call(t.Context(), args); got != `push {"a":"[REDACTED]"}` {
		t.Errorf("a call across a replacement gave %q, %v", got, err)
	}
	if _, err := set.Find("git__fail").Call(t.Context(), args); fmt.Sprint(err) != `fail {"a":"[REDACTED]"}` {
		t.Errorf("isError gave %v", err)
	}
	if _, err := set.Find("git__push").Call(t.Context(),
		json.RawMessage(`[1]`)); fmt.Sprint(err) != "the arguments must be a JSON object" {
		t.Errorf("a list of arguments gave %v", err)
	}
	next = []*mcp.Server{nil}
	_, err := set.Find("git__push").Call(t.Context(), args)
	if down, ok := errors.AsType[*mcp.DownError](err); !ok || down.Sent {
		t.Errorf("an outage gave %v", err)
	}
	want := []tools.Failure{{
		Tool: "git__push", Target: "git/push", Error: `mcpserver "git": not connected: it is not running`,
		Attempts: 1, Args: json.RawMessage(`{"a":"[REDACTED]"}`),
	}}
	if diff := cmp.Diff(want, failures); diff != "" {
		t.Error(diff)
	}
}

func TestLibrary(t *testing.T) {
	rule := api.Extract{Tool: "hub_get", Pattern: "(a)", Store: "a"}
	build := func(edit func(hub, other *api.Skill, cat api.Set)) *tools.Library {
		hub, other := skill("hub", web("hub_get", ""), alias("far", "unused", "x")), skill("other", web("other_get", ""))
		other.Spec.Extract = []api.Extract{rule, {Tool: "other_get", Pattern: "(b)", Store: "b"}}
		cat := api.NewSet(hub, other, toolset("repo", api.ToolsetSpec{Tools: list("hub_get", "git__*")}))
		edit(hub, other, cat)
		return stored(t, tools.Collect(cat, tools.Scope{Toolsets: list("repo")}))
	}
	l := build(func(_, _ *api.Skill, _ api.Set) {})
	if _, ok := l.Skill("other"); ok || !cmp.Equal(l.Extracts(), []api.Extract{rule}) || !cmp.Equal(l.Servers(), list("git")) {
		t.Errorf("library = %+v", l)
	}
	for name, c := range map[string]struct {
		edit    func(hub, other *api.Skill, cat api.Set)
		changes bool
	}{
		"a moved skill":      {func(hub, _ *api.Skill, _ api.Set) { hub.Origin.BaseDir = "/elsewhere" }, false},
		"an unrelated skill": {func(_, other *api.Skill, _ api.Set) { other.Spec.Description = "new" }, false},
		"a server arriving":  {func(_, _ *api.Skill, cat api.Set) { cat[server("git").Ref()] = server("git") }, false},
		"an edited tool":     {func(hub, _ *api.Skill, _ api.Set) { hub.Spec.Tools[0].Description = "new" }, true},
		"an edited rule":     {func(_, other *api.Skill, _ api.Set) { other.Spec.Extract[0].Store = "z" }, true},
	} {
		if changed := build(c.edit).Hash() != l.Hash(); changed != c.changes {
			t.Errorf("%s: hash changed = %v", name, changed)
		}
	}
}

func TestAToolsNameMeansTheSkillThatTheAgentNames(t *testing.T) {
	one, two := skill("one", web("twin", "")), skill("two", web("twin", ""), web("other", ""))
	one.Spec.Extract = []api.Extract{{Tool: "twin", Pattern: "(1)", Store: "found"}}
	two.Spec.Extract = []api.Extract{{Tool: "twin", Pattern: "(2)", Store: "found"}}
	turn := tools.Scope{Tools: list("twin", "other")}
	l := tools.Collect(api.NewSet(one, two), tools.Scope{Skills: list("one")}, turn)
	set, err := newBench(t, tools.Options{}).Bind(l, turn, false)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(list("twin", "other"), namesOf(set, nil)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(one.Spec.Extract, l.Extracts()); diff != "" {
		t.Error(diff)
	}
}
