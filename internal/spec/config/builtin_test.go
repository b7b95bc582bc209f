package config

import (
	"slices"
	"testing"
)

func TestTheBuiltinToolsAreToldWhatToGuard(t *testing.T) {
	s := &Settings{}
	s.WorkDir, s.EnvFile, s.CacheDir, s.ConfigFile = "/work", "/conf/env", "/cache", "/conf/leather.yaml"
	s.APIAddr = "127.0.0.1:7749"
	guarded := s.Builtin().Guarded
	for _, c := range []struct{ got, want []string }{
		{guarded.SecretPaths, []string{"/conf/env", "/cache"}},
		{guarded.SecretVariables, []string{"LEATHER_TOKEN"}},
		{guarded.Addresses, []string{s.APIAddr}},
		{guarded.LoadedPaths("/agent"), []string{s.ConfigFile, "/work/config.yaml", "/agent/config.yaml", "/agent/.agents/skills"}},
	} {
		for _, want := range c.want {
			if !slices.Contains(c.got, want) {
				t.Errorf("%q is not among %q", want, c.got)
			}
		}
	}
}
