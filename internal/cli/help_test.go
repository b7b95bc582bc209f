package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasHelp(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		var out, errOut strings.Builder
		Main(append(strings.Fields(cmd.CommandPath())[1:], "--help"), strings.NewReader(""), &out, &errOut)
		if !strings.Contains(out.String(), "Usage") || errOut.Len() > 0 {
			t.Errorf("%s --help printed:\n%s%s", cmd.CommandPath(), &out, &errOut)
		}
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(Commands())
}
