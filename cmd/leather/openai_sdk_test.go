//go:build peers || real

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// sdkDir is where make installs OpenAI's SDKs.
func sdkDir() string { return filepath.Join(os.Getenv("LEATHER_TEST_PEERS"), "openai") }

func sdkPython() string { return filepath.Join(sdkDir(), "python", "bin", "python") }

// runSDK runs a program of testdata/openai against the server, and returns what it has printed.
func (a *asked) runSDK(interpreter, program string, env ...string) string {
	a.t.Helper()
	cmd := exec.CommandContext(a.t.Context(), interpreter, filepath.Join("testdata", "openai", program))
	cmd.Env = slices.Concat(env, []string{"OPENAI_BASE_URL=" + a.url + "/v1", "OPENAI_API_KEY=" + a.token})
	printed, err := cmd.CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s: %v; make test-all installs the SDKs\n%s", program, err, printed)
	}
	return string(printed)
}
