package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"leather/internal/cli/output"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 100

// addHelp gives each command a help that shows its own flags, and of the settings only those that matter to it.
func addHelp(root *cobra.Command) {
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { writeHelp(cmd.OutOrStdout(), cmd) })
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND | settings]", Short: "Show a command's help, or all settings",
		Annotations: map[string]string{noSettings: "yes"},
		ValidArgsFunction: func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			var topics []string
			if cmd, _, err := root.Find(args); err == nil {
				for _, sub := range cmd.Commands() {
					if sub.IsAvailableCommand() {
						topics = append(topics, sub.Name())
					}
				}
			}
			if len(args) == 0 {
				topics = append(topics, "settings")
			}
			return completeFrom(typed, topics)
		},
		RunE: func(help *cobra.Command, args []string) error {
			if slices.Equal(args, []string{"settings"}) {
				_, err := fmt.Fprintf(help.OutOrStdout(), "A setting comes from its flag, then LEATHER_NAME, then config.yaml.\n\n%s",
					root.PersistentFlags().FlagUsagesWrapped(helpWidth))
				return err
			}
			cmd, _, err := root.Find(args)
			if err != nil {
				return usagef("%w", err)
			}
			return cmd.Help()
		},
	})
}

func writeHelp(w io.Writer, cmd *cobra.Command) {
	fmt.Fprintf(w, "%s\n\nUsage:\n", cmp.Or(cmd.Long, cmd.Short))
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(w, "  %s COMMAND [flags]\n", cmd.CommandPath())
		writeCommands(w, cmd)
	} else {
		fmt.Fprintf(w, "  %s\n", cmd.UseLine())
	}
	if cmd.Example != "" {
		fmt.Fprintf(w, "\nExamples:\n%s\n", output.Indent(cmd.Example, "  "))
	}
	if flags := HelpFlags(cmd); flags.HasAvailableFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", flags.FlagUsagesWrapped(helpWidth))
	}
	if !cmd.HasParent() {
		fmt.Fprint(w, "\nleather help COMMAND explains one command.")
	}
	if cmd.Annotations[noSettings] == "" {
		fmt.Fprint(w, "\nleather help settings lists the flags that all commands share, such as --config and --server.\n")
	}
}

// HelpFlags returns the command's own flags, and then the settings that matter to it.
func HelpFlags(cmd *cobra.Command) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	cmd.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Name != "help" {
			flags.AddFlag(f)
		}
	})
	if cmd.Annotations[noSettings] == "" && cmd.HasParent() {
		for name := range strings.FieldsSeq(cmp.Or(cmd.Annotations[helpSettings], "state-dir store")) {
			flags.AddFlag(cmd.Flag(name))
		}
	}
	return flags
}

func writeCommands(w io.Writer, parent *cobra.Command) {
	title := ""
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		if next := cmp.Or(cmd.GroupID, "Commands"); next != title {
			title = next
			fmt.Fprintf(w, "\n%s:\n", title)
		}
		fmt.Fprintf(w, "  %-12s %s\n", cmd.Name(), cmd.Short)
	}
}

// needsSubcommand is the RunE of a command that only holds others.
func needsSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(args) > 0 {
		return usagef("unknown command %q; give one of: %s", args[0], strings.Join(names, ", "))
	}
	return usagef("give one of: %s", strings.Join(names, ", "))
}
