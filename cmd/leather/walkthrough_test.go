package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// building is a block of commands that install leather, which the test has already. make test-dist runs those.
var building = regexp.MustCompile("(?m)^```sh\n.*\nexport PATH=.*\n```$")

func TestTheWalkthroughsWorkInAnEmptyHome(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../" + page)
			must(t, err)
			dir := t.TempDir()
			must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")))
			r := newReader(t, dir)
			r.repeats = true
			r.follow(building.ReplaceAllString(string(text), ""))
		})
	}
}
