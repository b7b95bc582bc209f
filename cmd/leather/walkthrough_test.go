package main

import (
	"os"
	"regexp"
	"testing"
)

// building is a block of commands that install leather, which the test has already. make test-dist runs those.
var building = regexp.MustCompile("(?m)^```sh\n.*\nexport PATH=.*\n```$")

func TestTheWalkthroughsWorkInAnEmptyHome(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/tutorial.md", "examples/README.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../" + page)
			must(t, err)
			r := newReader(t, t.TempDir())
			r.repeats = true
			r.follow(building.ReplaceAllString(string(text), ""))
		})
	}
}
