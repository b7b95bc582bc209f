// Package manifests holds the files that ship inside the binary.
package manifests

import "embed"

// Starter holds, under starter/, the workspace that leather init writes. In
// config.yaml, AGENT_DIR and STATE_DIR stand for paths that init fills in.
//
//go:embed all:starter
var Starter embed.FS
