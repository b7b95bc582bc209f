package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestHelpExitsZeroWithBrokenSettingsAndNoHome(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(broken, []byte("model: [\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", "")
	t.Setenv("LEATHER_CONFIG", broken)
	t.Setenv("LEATHER_MAX_TOKENS", "many")
	check := func(line string) {
		var out, errOut strings.Builder
		code := Main(strings.Fields(line)[1:], strings.NewReader(""), &out, &errOut)
		if code != 0 || !strings.Contains(out.String(), "Usage") || errOut.Len() > 0 {
			t.Errorf("%s exited %d with:\n%s%s", line, code, &out, &errOut)
		}
	}
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		for _, spelling := range []string{"--help", "-help", "--h", "-h"} {
			check(cmd.CommandPath() + " " + spelling)
		}
		check(strings.Replace(cmd.CommandPath(), "leather", "leather help", 1))
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(Commands())
	for _, line := range []string{"help --help", "-h serve", "run a.agent.md -model m -help", "shell-mcp tools.json --help"} {
		check("leather " + line)
	}
}
