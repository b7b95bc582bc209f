package skill

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
)

func executeTool(builtins *builtin.Provider) tools.Builtin {
	return tools.Builtin{
		Name: "execute_skill", Description: "Run a command that a skill declares, with no shell.",
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string","description":"The skill"},` +
			`"command":{"type":"string","description":"The program alone"},` +
			`"args":{"type":"array","items":{"type":"string"}},"cwd":{"type":"string"},` +
			`"timeout_seconds":{"type":"integer"}},"required":["name","command"]}`),
		Risk: func(ctx context.Context, raw json.RawMessage) string {
			p, err := program(ctx, raw)
			if err != nil {
				return "" // the call will be refused
			}
			return builtins.Risk(ctx, p)
		},
		Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
			p, err := program(ctx, raw)
			if err != nil {
				return "", err
			}
			return builtins.Execute(ctx, p)
		},
	}
}

// program returns what a call would run, if its skill declares that.
func program(ctx context.Context, raw json.RawMessage) (p builtin.Program, err error) {
	var args struct {
		Name string
		builtin.Program
	}
	if err := decode(raw, &args); err != nil {
		return p, err
	}
	skills, _ := tools.LibraryOf(ctx).OnDemand()
	s, err := find(skills, args.Name)
	if err != nil {
		return p, err
	}
	if len(s.Spec.Commands) == 0 {
		return p, fmt.Errorf("skill %s declares no commands", s.Name)
	}
	line := append([]string{args.Command}, args.Args...)
	fixed := declared(s, line)
	if fixed == 0 {
		return p, fmt.Errorf("skill %s does not declare the command %q; it declares: %s",
			s.Name, line, strings.Join(s.Spec.Commands, ", "))
	}
	// A script is the skill's own, never a file of that name in the work directory.
	for i, word := range line {
		if (strings.Contains(word, "/") || 0 < i && i < fixed) && bundled(s, word) {
			line[i] = filepath.Join(directory(s), word)
		}
	}
	if strings.Contains(line[0], "/") && !filepath.IsAbs(line[0]) {
		return p, fmt.Errorf("%s is not among the bundled files of skill %s", line[0], s.Name)
	}
	p = args.Program
	p.Command, p.Args = line[0], line[1:]
	if s.Spec.Directory != "" {
		p.Env = []string{"SKILL_DIR=" + directory(s)}
		p.Read = []string{directory(s)}
	}
	return p, nil
}

// declared returns how many words of a command line the skill spells out, or 0 if it does not allow the line.
func declared(s *api.Skill, line []string) (fixed int) {
	same := func(a, b string) bool {
		return a == b || strings.Contains(a, "/") && (a == "./"+b || b == "./"+a) && strings.Contains(b, "/")
	}
	for _, command := range s.Spec.Commands {
		words := strings.Fields(command)
		open := len(words) == 1
		if words[len(words)-1] == "*" {
			words = words[:len(words)-1]
			open = true
		}
		if n := len(words); (len(line) == n || open && len(line) > n) && slices.EqualFunc(words, line[:n], same) {
			fixed = max(fixed, n)
		}
	}
	return fixed
}

func bundled(s *api.Skill, name string) bool {
	root, err := openRoot(s)
	if err != nil {
		return false
	}
	defer root.Close()
	info, err := root.Stat(path.Clean(name))
	return err == nil && info.Mode().IsRegular()
}
