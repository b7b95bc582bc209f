//go:build real

package main

import (
	"fmt"
	"testing"

	"leather/internal/realmodel"
)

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
