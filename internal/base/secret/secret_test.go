package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
)

func TestResolve(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "key"), []byte("\uFEFFfrom-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// An agent that pass starts keeps its stderr, so that must not be a pipe.
	script := "#!/bin/sh\n[ \"$2\" = known ] && [ ! -p /dev/fd/2 ] && printf 'from-pass\\nlogin: me\\n'\n"
	if err := os.WriteFile(filepath.Join(dir, "pass"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("KEY", "from-env")
	for name, c := range map[string]struct {
		secret api.Secret
		want   string
	}{
		"pass gives its first line":             {api.Secret{Pass: "known", Env: "KEY"}, "from-pass"},
		"a file loses its mark and line end":    {api.Secret{File: "key"}, "from-file"},
		"the variable stands in for the others": {api.Secret{Pass: "unknown", File: "absent", Env: "KEY"}, "from-env"},
	} {
		t.Run(name, func(t *testing.T) {
			var r Resolver
			if got, err := r.Resolve(t.Context(), c.secret, dir); got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if got := r.Scrub("<" + c.want + ">"); got != "<[REDACTED]>" {
				t.Errorf("scrubbed to %q", got)
			}
		})
	}
	_, err := new(Resolver).Resolve(t.Context(), api.Secret{File: "absent", Env: "UNSET_KEY"}, dir)
	if err == nil || !strings.Contains(err.Error(), "absent") || !strings.Contains(err.Error(), "UNSET_KEY") {
		t.Errorf("the error should name both places: %v", err)
	}
}

func TestOnlyCredentialsAreScrubbed(t *testing.T) {
	t.Setenv("API_TOKEN", "token-value")
	t.Setenv("REPO", "owner/name")
	var r Resolver
	text, err := r.Value(t.Context(), api.Value{Text: "{{env:REPO}} {{env:API_TOKEN}}"}, "")
	if got := r.Scrub(text); got != "owner/name [REDACTED]" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
