package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"leather/mcp"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"leather":   main,
		"shell-mcp": func() { os.Exit(mcp.ShellMain(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// commands are what a story can use besides testscript's own. A test file adds its own in an init function.
var commands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"exits": exits,
}

// TestScript runs each story in testdata/script, with a home and a state directory of its own.
func TestScript(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		Cmds:                commands,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("LEATHER_STATE_DIR", filepath.Join(env.WorkDir, ".state"))
			if url := newStore(t); url != "" {
				env.Setenv("LEATHER_STORE", url)
			}
			return os.Mkdir(home, 0o700)
		},
	})
}
