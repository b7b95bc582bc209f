package api

import (
	"fmt"
	"path/filepath"
	"regexp"
)

// Sandbox widens what the programs that an agent runs may reach. Its zero value is the default sandbox.
type Sandbox struct {
	Enabled *bool    `json:"enabled,omitempty" doc:"False runs programs with all of your rights, and without approval where there is no sandbox."`
	Network bool     `json:"network,omitempty" doc:"Let programs use the network, except for leather's own ports."`
	Read    []string `json:"read,omitempty" doc:"Further files and directories that programs may read. A relative path starts at the work directory."`
	Write   []string `json:"write,omitempty" doc:"Further files and directories that programs may write. A file that is named itself needs no approval."`
	Env     []string `json:"env,omitempty" doc:"The names of further variables that programs inherit."`
}

// Disabled reports whether the agent has turned the sandbox off.
func (s Sandbox) Disabled() bool { return s.Enabled != nil && !*s.Enabled }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s Sandbox) check(c *checker) {
	if s.Disabled() {
		c.unused("spec.sandbox", "enabled false", use{"network", s.Network}, use{"env", len(s.Env) > 0})
	}
	checkPaths := func(field string, paths []string) {
		for i, path := range paths {
			if path == "" || filepath.Clean(path) == "/" {
				c.fail(fmt.Sprintf("spec.sandbox.%s[%d]", field, i), "must name a file or a directory other than /")
			}
		}
	}
	checkPaths("read", s.Read)
	checkPaths("write", s.Write)
	for i, name := range s.Env {
		if !variableName.MatchString(name) {
			c.fail(fmt.Sprintf("spec.sandbox.env[%d]", i), "must be the name of a variable, with no value")
		}
	}
}
