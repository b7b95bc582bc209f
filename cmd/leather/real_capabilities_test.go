//go:build real

package main

import (
	"fmt"
	"testing"

	"leather/internal/dev/realmodel"
)

func TestRealModelIsDescribed(t *testing.T) {
	onBothServers(t, realmodel.Thin, func(_ *testing.T, w *realWorkspace) {
		// The window that is asked for is above the real one, which therefore wins.
		spec := fmt.Sprintf("endpoint: %q, model: %s, contextWindow: 100000", w.proxy.URL, realmodel.Thin)
		w.declare(officeResource("Model", "large", spec))
		w.serve()

		// Ollama does not tell its slots.
		slots := "4"
		if w.server.IsOllama() {
			slots = "-"
		}
		w.shows(`WINDOW +SLOTS +TOOLS +IMAGES`, "get", "models", "-o", "wide")
		w.shows(fmt.Sprintf(`^large +True .* %d +%s +yes +no\b`, realmodel.Window, slots), "get", "models", "-o", "wide")
	})
}

func TestRealModelWithoutToolSupport(t *testing.T) {
	onBothServers(t, realmodel.NoTools, func(t *testing.T, w *realWorkspace) {
		text := realmodel.Text(1, 6<<10)
		w.declare(
			realAgent("reader", realTask, ""),
			realCuring("reader", ""),
			realPingSkill(t),
			realAgent("operator", "You check hosts.", "skills: [network]"),
		)
		w.serve()
		w.ingest("reader", text)

		w.awaitArtifacts(1)
		w.wantEveryLineRead(realTask, text)
		w.shows(`^operator +False .*(?i:tools)`, "get", "agents")
		w.shows(fmt.Sprintf(`^default +True .* %d +\S+ +no +no\b`, realmodel.Window), "get", "models", "-o", "wide")

		w.run("run", "Say hello to Ada.")
		w.wantPrompt("Say hello to Ada.")
		w.pipe("Say hello to Grace.\n", "chat")
		w.wantPrompt("Say hello to Grace.")
		w.wantNoneRefused()
	})
}

func TestRealModelIsNotPulled(t *testing.T) {
	t.Parallel()
	w := newRealWorkspace(t, onOllama, "absent")
	w.declare(realAgent("reader", realTask, ""), realCuring("reader", ""))
	w.serve()
	w.ingest("reader", "A full disk in Lisbon.")
	w.shows(`^default +False .*ollama pull absent`, "get", "models")

	// The item has waited, and is done once the Model names one that the server has.
	w.declare(officeResource("Model", "default", fmt.Sprintf("endpoint: %q, model: %s", w.proxy.URL, realmodel.Thin)))
	w.awaitArtifacts(1)
}
