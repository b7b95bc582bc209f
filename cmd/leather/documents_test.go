package main

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["samples"] = samplesCommand }

// samplesCommand copies the sample documents into the story's directory, and lets it share this user's cache,
// so that the PDF library is not compiled anew.
func samplesCommand(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(os.CopyFS(ts.MkAbs("samples"), os.DirFS(filepath.Join("..", "..", "internal", "agent", "document", "testdata"))))
	if cache, err := os.UserCacheDir(); err == nil {
		ts.Setenv("XDG_CACHE_HOME", cache)
	}
}
