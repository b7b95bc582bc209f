package load_test

import (
	"strings"
	"testing"

	"leather/api"
	"leather/internal/spec/load"
)

func TestCheck(t *testing.T) {
	r, dir := read(t, files{
		"a.agent.md": "---\nname: sorter\ntools:\n  - fetch\n  - fecth\n  - git__log\n  - gti__log\n  - fe*\nskills: " +
			"[stored]\n---\n",
		"a.lifecycle.yaml": "agent: sorter\nschedule: 0 9 1 * 1\n",
		"b.lifecycle.yaml": "name: b\nagent: sorter\nschedule: 0 9 1 * 1\nday_match: both\n",
		"c.curing.yaml":    "name: c\nagent: sortr\nqueue: inbox\noutput:\n  queue: join/{{hide_id}}\n  notify: phone\n",
		"d.curing.yaml":    "name: d\nagent: sorter\nqueue_prefix: join\noutput:\n  queue: inbox\n",
		"e.worker.yaml":    "name: e\nurl: http://h\noutput:\n  queue: inbx\n",
		"f.tool.yaml":      "name: fetch\nhttp:\n  url: http://h\n",
		"mcp-servers.yaml": "servers:\n- name: git\n  command: shell-mcp absent.json\n- name: other\n  command: node absent.json\n",
	})
	stored := &api.Skill{Header: api.NewHeader(api.KindSkill, "stored"), Spec: api.SkillSpec{Tools: []api.Tool{{Name: "fetch"}}}}
	stored.Origin = api.Origin{File: "s.yaml", Line: 1}
	same(t, []string{
		`a.agent.md:5: field "tools": no skill has a tool "fecth"; did you mean "fetch"?`,
		`a.agent.md:7: field "tools": mcpserver "gti" is not found; did you mean "git"?`,
		`warning: a.lifecycle.yaml:2: field "schedule": sets a day of the month and a weekday, ` +
			`and in a short file both must match, unlike in cron; set day_match to both or either`,
		`c.curing.yaml:2: field "agent": agent "sortr" is not found; did you mean "sorter"?`,
		`warning: c.curing.yaml:5: field "queue": work goes round in a cycle: curing/c -> curing/d -> curing/c`,
		`warning: c.curing.yaml:6: field "notify": notifier "phone" is not found`,
		`warning: e.worker.yaml:4: field "queue": nothing consumes queue "inbx"; did you mean "inbox"?`,
		`warning: mcp-servers.yaml:3: field "command": absent.json: cannot be read: no such file or directory`,
	}, lines(dir, load.Check(r, api.NewSet(stored))))
}

func TestCheckShellTools(t *testing.T) {
	r, dir := read(t, files{
		"mcp-servers.yaml": "servers:\n- name: s\n  command: ../shell-mcp t.json\n", "t.json": "{\n\"tools\": [}",
	})
	if got := lines(dir, load.Check(r, nil)); len(got) != 1 || !strings.HasPrefix(got[0], "t.json:2: ") {
		t.Errorf("got %q, want one error at t.json:2", got)
	}
}

func TestCheckDoesNotRepeatABrokenFile(t *testing.T) {
	r, dir := read(t, files{
		"a.agent.md": "---\nname: sorter\ntimeout: soon\n---\n", "c.curing.yaml": "name: c\nagent: sorter\nqueue: q\n",
	})
	same(t, "curing/c", refs(r))
	same(t, []string(nil), lines(dir, load.Check(r, nil)))
}

func TestTwoSkillsMayShareAToolsNameUnlessAnAgentHasBoth(t *testing.T) {
	const fault = ` gets a tool "fetch" from both skill/one at one.skill.yaml:1 and skill/two at two.skill.yaml:1; ` +
		"rename one, or name only one of the skills"
	const tool = "\ntools:\n- name: fetch\n  http: {url: 'http://h'}\n"
	r, dir := read(t, files{
		"one.skill.yaml": "name: one" + tool, "two.skill.yaml": "name: two" + tool,
		"a.agent.md":       "---\nname: a\nskills: [one]\n---\nS\n---\ntools: [fetch]\nGo.\n",
		"b.agent.md":       "---\nname: b\nskills: [two]\n---\n",
		"c.agent.md":       "---\nname: c\nskills: [one, two]\nschedule: once\n---\n",
		"d.agent.md":       "---\nname: d\ntools: [fetch]\n---\n",
		"e.lifecycle.yaml": "name: e\nagent: b\nschedule: once\nskills: [one, two]\n",
	})
	same(t, []string{
		`c.agent.md:3: field "skills": agent/c` + fault,
		`d.agent.md:1: field "skills": agent/d` + fault,
		`e.lifecycle.yaml:4: field "skills": lifecycle/e` + fault,
	}, lines(dir, load.Check(r, nil)))

	alone, dir := read(t, files{"two.skill.yaml": "name: two" + tool})
	known := api.NewSet(get[*api.Skill](t, r, api.KindSkill, "one"), get[*api.Agent](t, r, api.KindAgent, "d"))
	got := lines(dir, load.Check(alone, known))
	if len(got) != 1 || !strings.HasPrefix(got[0], `two.skill.yaml:3: field "name": agent/d gets`) {
		t.Errorf("a skill that gives a stored agent a second tool: got %q", got)
	}
}
