package main

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"leather/internal/dev/modeltest"
)

func init() {
	commands["model"] = modelCommand
	commands["eventually"] = eventuallyCommand
}

// modelCommand drives a scripted model that answers "SYSTEM PROMPT|LAST USER MESSAGE".
//
//	model start         starts it, and points the settings at it
//	model down | up     makes it answer 503, or work again
//	model hold | release
//	model await N       waits for its Nth request
//	model calls         prints how many requests it has had
//	model pictures      prints how many pictures its last message had
func modelCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) == 0 {
		ts.Fatalf("usage: model start|down|up|hold|release|await N|calls")
	}
	if args[0] == "start" {
		model := modeltest.Start()
		ts.Defer(model.Close)
		ts.Defer(func() { storyModels.Delete(ts) })
		storyModels.Store(ts, model)
		ts.Setenv("LEATHER_LLM_ENDPOINT", model.URL)
		ts.Setenv("LEATHER_MODEL", "test")
		return
	}
	started, ok := storyModels.Load(ts)
	if !ok {
		ts.Fatalf("no model has been started")
	}
	switch model := started.(*modeltest.Server); args[0] {
	case "down":
		model.SetDown(http.StatusServiceUnavailable)
	case "up":
		model.SetDown(0)
	case "hold":
		model.Hold()
	case "release":
		model.Release()
	case "await":
		n, err := strconv.Atoi(args[len(args)-1])
		ts.Check(err)
		if !poll(func() bool { return len(model.Requests()) >= n }) {
			ts.Fatalf("the model has had %d requests, not %d", len(model.Requests()), n)
		}
	case "pictures":
		fmt.Fprintln(ts.Stdout(), len(model.Requests()[len(model.Requests())-1].Last().Images))
	case "calls":
		fmt.Fprintln(ts.Stdout(), len(model.Requests()))
	default:
		ts.Fatalf("unknown model command %q", args[0])
	}
}

var storyModels sync.Map

// eventuallyCommand is "eventually PATTERN PROGRAM ARGS...": it runs the program
// until it succeeds with a stdout that matches, or with "!" one that does not.
func eventuallyCommand(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: eventually PATTERN PROGRAM ARGS...")
	}
	re, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	if !poll(func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && re.MatchString(ts.ReadFile("stdout")) != neg
	}) {
		ts.Fatalf("gave up waiting for %q", args[0])
	}
}
