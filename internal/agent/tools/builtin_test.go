package tools_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
)

func TestOnlyAGlobWithALetterMatchesBuiltins(t *testing.T) {
	for entry, want := range map[string][]string{
		"*": nil, "*_*": nil, "?*": nil, "git__*": nil, "execute_*": {"execute_program", "execute_skill"},
	} {
		if diff := cmp.Diff(want, append([]string(nil), tools.MatchBuiltins(entry)...)); diff != "" {
			t.Errorf("%s: %s", entry, diff)
		}
	}
}

func TestABuiltinThatIsNotOfferedIsMissing(t *testing.T) {
	registry, err := tools.NewRegistry(tools.Options{})
	if err != nil {
		t.Fatal(err)
	}
	registry.Register(tools.Builtin{Name: "read_file"})
	scope := tools.Scope{Tools: []string{"read_*", "shell"}}
	set, err := registry.Bind(tools.Collect(api.Set{}, scope), scope, true)
	if err != nil || len(set.Tools) != 1 || !cmp.Equal(set.Missing, []string{"tool/shell"}) {
		t.Errorf("set = %+v, %v", set, err)
	}
}
