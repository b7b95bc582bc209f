// Package manifests holds the files that ship inside the binary.
package manifests

import "embed"

// Starter holds what leather init writes: starter/workspace for init DIR, and starter/home for init --dir.
// In the latter's config.yaml, AGENT_DIR and STATE_DIR stand for paths that init fills in.
//
//go:embed all:starter
var Starter embed.FS

// Schemas holds, under schemas/, the editor schemas that the files of starter/workspace name.
//
//go:embed schemas/manifest.json schemas/curing.json schemas/eval.json
var Schemas embed.FS
