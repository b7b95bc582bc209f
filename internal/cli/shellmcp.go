package cli

import (
	"github.com/spf13/cobra"

	"leather/mcp"
)

func shellMCPCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:                "shell-mcp [FILE]",
		Short:              "Offer the commands in a shell-tools.json as MCP tools",
		Annotations:        map[string]string{noSettings: "yes"},
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return &exitError{code: mcp.ShellMain(args, e.streams.In, e.streams.RawOut, e.streams.RawErr)}
		},
	}
}
