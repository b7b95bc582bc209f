//go:build real

package main

import (
	"os"
	"strings"
	"testing"

	"leather/internal/dev/realmodel"
)

func TestRealModelAnswersTheOpenAISDK(t *testing.T) {
	t.Parallel()
	w := newRealWorkspace(t, onLlamaCPP, realmodel.Whole)
	example, err := os.ReadFile("../../examples/assistant/assistant.yaml")
	must(t, err)
	w.declare(string(example))
	a := &asked{workspace: w.workspace, token: strings.TrimSpace(w.run("token", "create", "sdk", "--scope", "ask"))}
	a.url = w.serve("--api", "--api-addr", "127.0.0.1:0").url()
	t.Log(a.runSDK(sdkPython(), "real.py"))
	w.wantPrompt("My cat is called Pixel", "What is my cat called?")
	w.wantNoneRefused()
}
