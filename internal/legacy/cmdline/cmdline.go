// Package cmdline keeps the conventions of classic leather's command line, on which its users' scripts rely.
package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Normalize rewrites for cobra what Go's flag package allows: a long flag with one dash, --h, and -v for the version.
func Normalize(root *cobra.Command, args []string) []string {
	if len(args) > 0 && slices.Contains([]string{"-v", "-version", "--version"}, args[0]) {
		return []string{"version"}
	}
	found, _, _ := root.Find(doubleDashes(root, args))
	cmd := cmp.Or(found, root)
	if cmd.DisableFlagParsing {
		return args
	}
	return doubleDashes(cmd, args)
}

func doubleDashes(cmd *cobra.Command, args []string) []string {
	cmd.InitDefaultHelpFlag()
	args = append([]string{}, args...)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			continue
		}
		bare := strings.TrimPrefix(args[i][1:], "-")
		name, _, hasValue := strings.Cut(bare, "=")
		flag := cmd.Flag(name)
		switch {
		case bare == "h":
			args[i] = "-h"
		case flag != nil:
			args[i] = "--" + bare
		case len(name) == 1:
			flag = cmd.Flags().ShorthandLookup(name)
		}
		if flag != nil && !hasValue && flag.NoOptDefVal == "" {
			i++ // the next one is its value, dash or not
		}
	}
	return args
}
