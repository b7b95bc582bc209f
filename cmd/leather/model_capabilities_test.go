package main

import (
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestWhatTheServerTellsIsShownAndAskedOnce(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "contextWindow: 100000"})
	o.model.SetProps(modeltest.Props{Window: 16384, Slots: 2, Tools: true})
	o.shows(`model/gpu +ok .*llama.cpp, window 16384 although contextWindow is 100000, slots 2, tools, no images`,
		"doctor", "--check")
	o.env = append(o.env, "LEATHER_LLM_ENDPOINT="+modeltest.New(t).URL) // model/default asks elsewhere
	o.serve()
	o.shows(`^gpu .* 16384 +2 +yes +no`, "get", "models", "-o", "wide")
	before := o.model.Questions()
	for range 3 {
		o.ingest("job", "x")
	}
	o.await(3, api.Succeeded)
	o.same("questions", before, o.model.Questions())
}

func TestAnAgentWithToolsWaitsForAModelThatTakesThem(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.SetProps(modeltest.Props{Window: 8192, Slots: 1})
	o.pipe(officeResource("Agent", "plain", "modelRef: gpu, systemPrompt: Work"), "apply", "-f", "-")
	o.ingest("job", "x")
	o.serve()
	o.shows("clerk +False .*needs tools.*takes no tools", "get", "agents", "-o", "wide")
	o.shows("plain +True", "get", "agents")
	o.shows("False .*clerk", "get", "curing/job")
	o.same("calls", 0, len(o.model.Requests()))

	o.model.SetProps(modeltest.Props{Window: 8192, Slots: 1, Tools: true})
	o.finishesUncharged(1)
}

func TestDoctorTriesTheModelsOfARunningServer(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Model default {endpoint: '" + w.model.URL + "', model: served}")
	w.serve("-f", "ws")
	w.shows(`^default +True .*served`, "get", "models")
	w.shows(`model/default +ok +answers as served`, "doctor", "--check")
}
