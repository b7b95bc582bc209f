// Package examples holds the examples, as the templates of leather init.
package examples

import "embed"

// Files has a directory for each example. Of the dot files it takes only those of git and GitHub, so that
// the .state or .env of an example that was tried in the checkout never gets into a binary.
//
//go:embed [a-z]* */.git?* */*/.gitkeep
var Files embed.FS
