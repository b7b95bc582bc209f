package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/internal/dev/modeltest"
)

const countingSkill = "---\nname: count\ndescription: Counts.\ncommands: [sh scripts/count.sh]\n---\nCOUNT BODY\n"

func TestAChildHasItsParentsSkills(t *testing.T) {
	for name, c := range map[string]struct {
		dir, stdin string
		args       []string
	}{
		"in a task":        {".agents/skills", "", []string{"run", "lead on"}},
		"in chat":          {"home/.agents/skills", "lead on\n", []string{"chat"}},
		"from a source":    {"pack", "", []string{"run", "lead on", "--skill-source", "pack"}},
		"from a workspace": {"w/skills", "lead on\n", []string{"chat", "-f", "w"}},
		"from --workdir":   {"far/.agents/skills", "", []string{"run", "lead on", "--workdir", "far"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t, familyTools, map[string][]string{
				"lead on": {spawnStep("child", ""), finishStep("1")},
				"child": {"list_skills {}", `read_skill {"name":"count"}`, `load_skill {"name":"count","file":"scripts/count.sh"}`,
					`execute_skill {"name":"count","command":"sh","args":["scripts/count.sh"]}`},
			})
			f.write(c.dir+"/count/SKILL.md", countingSkill)
			f.write(c.dir+"/count/scripts/count.sh", "echo $((40+2))\n")
			f.holds(f.pipe(c.stdin, append(c.args, "--allow-tool", "execute_skill")...), "Counts.", "COUNT BODY", "40+2", `stdout:\n42`)
			f.holds(f.asked("child")[0].System(), "- count: Counts.")
		})
	}
}

func TestAListedAgentHasItsOwnSkills(t *testing.T) {
	for _, how := range []string{"chat", "run", "serve"} {
		t.Run(how, func(t *testing.T) {
			f := newFamily(t, "subagents: [clerk]", map[string][]string{
				"lead":  {spawnStep("child", `,"agent":"clerk"`), finishStep("1")},
				"child": {`read_skill {"name":"count"}`, `read_skill {"name":"other"}`},
			})
			f.write("w/clerk.yaml", officeResource("Agent", "clerk", "systemPrompt: Clerk, skills: [count]"))
			f.write(".agents/skills/count/SKILL.md", countingSkill)
			f.writeSkill(".agents/skills", "other", "Another.", "OTHER BODY")
			switch how {
			case "chat":
				f.pipe("lead\n", "chat", "-f", "w", "--agent", "lead")
			case "run":
				f.run("run", "-f", "w", "agent/lead")
			default:
				f.fire()
			}
			f.eventually("the child's answer", func() bool { return len(f.asked("lead")) == 3 })
			f.holds(f.asked("lead")[2].Last().Content, "COUNT BODY", `has no skill \"other\"`)
		})
	}
}

func TestSkillsReloadBetweenChatTurns(t *testing.T) {
	for name, dir := range map[string]string{"project": ".agents/skills", "source": "pack", "workspace": "w/skills"} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t, familyTools, nil)
			f.writeSkill(dir, "kept", "Old words.", "OLD BODY")
			f.writeSkill(dir, "gone", "Soon gone.", "GONE BODY")
			f.write("pack/.keep", "")
			f.model.Reply(func(r modeltest.Request) modeltest.Response {
				if r.LastUser() == "OLD BODY" {
					f.writeSkill(dir, "kept", "New words.", "NEW BODY")
					f.write(dir+"/odd/SKILL.md", "---\nname: odd\ndescription: Use when: asked\n---\nODD BODY\n")
					if err := os.RemoveAll(f.path(dir + "/gone")); err != nil {
						t.Error(err)
					}
				}
				return modeltest.Response{Content: "heard " + r.LastUser()}
			})
			stdout, stderr, _ := f.try("/kept\n/kept now\n/odd\n/gone\n", "chat", "-f", "w", "--skill-source", "pack")
			f.holds(stdout, "heard OLD BODY", "heard NEW BODY", "Arguments: now", "heard ODD BODY")
			f.holds(stderr, "odd/SKILL.md", "no command or skill /gone")
			system := f.model.Requests()[1].System()
			if !strings.Contains(system, "New words.") || strings.Contains(system, "Soon gone.") {
				t.Errorf("the index is stale:\n%s", system)
			}
		})
	}
}

func TestFaultySkillsAreNamedOnce(t *testing.T) {
	for name, dir := range map[string]string{"project": ".agents/skills", "workspace": "w/skills"} {
		for how, args := range map[string][]string{
			"task": {"run", "a task"}, "chat": {"chat"}, "declared": {"chat", "--agent", "lead"}, "file": {"run", "agent/lead"},
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				f := newFamily(t, `skills: ["*"]`, nil)
				f.write(dir+"/odd/SKILL.md", "---\nname: odd\ndescription: Use when: asked\n---\nODD BODY\n")
				_, stderr, code := f.try("one\ntwo\n", append(args, "-f", "w")...)
				if code != 0 || strings.Count(stderr, "odd/SKILL.md") != 1 {
					t.Errorf("exit %d; want one warning in:\n%s", code, stderr)
				}
			})
		}
	}
}

func TestAChildCannotWidenWhatItWasGiven(t *testing.T) {
	write := `write_file {"path":"made","content":"x"}`
	f := newFamily(t, familyTools, map[string][]string{
		"lead on": {
			spawnStep("wider", `,"allowed_tools":["shell"]`),
			spawnStep("bare", `,"allowed_tools":[]`), finishStep("1"),
			spawnStep("middle", `,"allowed_tools":["read_file","*_subagent"]`), finishStep("2"),
			spawnStep("full", ""), finishStep("3"),
		},
		"bare":   {write},
		"middle": {spawnStep("wider", `,"allowed_tools":["write_file"]`), spawnStep("low", ""), finishStep("2-1")},
		"low":    {write, `read_file {"path":"../outside"}`, `read_file {"path":"link"}`},
		"full":   {write, `append_file {"path":"../outside","content":"x"}`, `execute_program {"command":"rm","args":["-r","keep"]}`},
	})
	f.write("w/rules.yaml", officeResource("Toolset", "rules", "tools: [write_file], requireApproval: [write_file]"))
	f.write("outside", "private")
	f.write("in/keep/file", "")
	if err := os.Symlink("../outside", f.path("in/link")); err != nil {
		t.Fatal(err)
	}
	got := f.run("run", "lead on", "-f", "w", "--workdir", "in", "--subagent-max-depth", "2",
		"--allow-tool", "write_file,append_file,execute_program")
	f.holds(got, "can only narrow", "subagent-2", "can only narrow", "outside the work directory",
		"leads outside", "subagent-3", "denied", "outside the work directory", "denied")
	if diff := cmp.Diff([][]string{nil, {"read_file"}}, [][]string{f.offered("bare"), f.offered("low")}); diff != "" {
		t.Errorf("tools (-want +got)\n%s", diff)
	}
	if w := (workbench{f.workspace}); w.has("in/made") || !w.has("in/keep") {
		t.Error("a call ran that was not allowed")
	}
}

func TestManySkillWarningsAreCounted(t *testing.T) {
	f := newFamily(t, familyTools, nil)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		f.write(".agents/skills/"+name+"/SKILL.md", "")
	}
	_, stderr, _ := f.try("", "run", "a task")
	f.holds(stderr, "a/SKILL.md", "b/SKILL.md", "c/SKILL.md", "and 2 more")
	if strings.Count(stderr, "warning:") != 4 {
		t.Errorf("want four warnings in:\n%s", stderr)
	}
}

func TestABrokenSkillDoesNotStopAClassicAgent(t *testing.T) {
	f := newFamily(t, familyTools, nil)
	f.write("home/.agents/skills/empty/SKILL.md", "")
	f.write("old.agent.md", "---\nname: old\nskills: [undefined]\n---\nWork.\n")
	f.holds(f.run("run", "old.agent.md"), "did")
}

func TestAnAgentFindsSkillsInItsWorkdir(t *testing.T) {
	f := newFamily(t, "skills: [count]", map[string][]string{"lead": {`read_skill {"name":"count"}`}})
	f.write("far/.agents/skills/count/SKILL.md", countingSkill)
	f.lead([]string{"--workdir", "far"}, "COUNT BODY")
}

func TestSubagentToolsTakeNumbersAsSmallModelsWriteThem(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {
		spawnStep("child", `,"execution_mode":[]`), spawnStep("child", `,"timeout_seconds":"soon"`),
		spawnStep("child", `,"timeout_seconds":"900","wait_timeout_seconds":5.0`),
		idStep("run", "1", ""), idStep("await", "1", `,"timeout_seconds":"60"`),
	}})
	f.lead([]string{"--subagent-timeout-seconds", "300"}, "error: execution_mode cannot be",
		`"soon" is not a whole number`, "cut to 300", "did child")
}

func TestARuleForReadSkillCoversLoadSkill(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead on": {`load_skill {"name":"count"}`}})
	f.write(".agents/skills/count/SKILL.md", countingSkill)
	f.write("w/rules.yaml", officeResource("Toolset", "rules", "tools: [read_skill], requireApproval: [read_skill]"))
	f.holds(f.run("run", "lead on", "-f", "w"), "denied")
}
