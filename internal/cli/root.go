// Package cli is the leather command. A command is a function of the [env] that
// all share, in a file of its name, and a line in root.go. Those that read or change
// resources go through package client; serve and workflow run build a [host].
package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/internal/spec/config"
)

// groups lists the commands, in the order of the usage text.
func groups() []group {
	return []group{
		{"Run agents", []command{
			serveCommand,
			chatCommand,
			runCommand,
			testCommand,
			testAgentCommand,
			ingestCommand,
			workflowCommand,
		}},
		{"Change resources", []command{
			applyCommand,
			diffCommand,
			validateCommand,
			deleteCommand,
			suspendCommand,
			resumeCommand,
			triggerCommand,
			resetCommand,
			rolloutCommand,
		}},
		{"See what is going on", []command{
			getCommand,
			describeCommand,
			logsCommand,
			eventsCommand,
			topCommand,
			waitCommand,
			statusCommand,
			attachCommand,
			uiCommand,
			skillsCommand,
			mcpCommand,
		}},
		{"Step in", []command{
			approveCommand,
			denyCommand,
			cancelCommand,
			dlqCommand,
			replayCommand,
			snapshotCommand,
		}},
		{"Set up", []command{
			initCommand,
			doctorCommand,
			explainCommand,
			convertCommand,
			kubeconfigCommand,
			completionCommand,
			shellMCPCommand,
			versionCommand,
		}},
	}
}

type command func(*env) *cobra.Command

type group struct {
	title    string
	commands []command
}

// Main runs leather with the arguments after the program's name, and returns
// the exit code: 0, 1 for a failure or 2 for a mistake in usage.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	e := &env{stdin: stdin, stdout: stdout, stderr: stderr, out: plainWriter{stdout}, errOut: plainWriter{hidingPasswords(stderr, args)}}
	root := newRoot(e)
	root.SetArgs(normalize(root, args))
	cmd, err := root.ExecuteC()
	if err = errors.Join(err, e.close()); err == nil {
		return helpCode(cmd)
	}
	code, exit := 1, new(exitError)
	if errors.As(err, &exit) {
		code = exit.code
	} else if !e.started {
		code = 2
	}
	if message := err.Error(); message != "" {
		if e.secrets != nil {
			message = e.secrets.Scrub(message)
		}
		fmt.Fprintf(e.errOut, "%s: %s\n", cmd.CommandPath(), strings.TrimSpace(message))
		if errors.As(err, new(x509.UnknownAuthorityError)) && e.settings != nil && e.settings.Server != "" {
			fmt.Fprintln(e.errOut, "To trust a self-signed server, pass the tls.crt of its state directory with --server-ca.")
		}
		if !e.started {
			fmt.Fprintf(e.errOut, "See %s --help.\n", cmd.CommandPath())
		}
	}
	if cmd.Name() == "diff" && err.Error() != "" {
		return 2 // there, 1 means that something differs
	}
	return code
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command { return newRoot(new(env)) }

func newRoot(e *env) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:               "leather",
		Short:             "leather runs LLM agents from a directory of resource files.",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: e.start,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetIn(e.stdin)
	root.SetOut(e.stdout)
	root.SetErr(e.stderr)
	config.AddFlags(root.PersistentFlags())
	for _, g := range groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title + ":"})
		for _, build := range g.commands {
			cmd := build(e)
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	addHelp(root)
	return root
}

// normalize rewrites what Go's flag package allows, as classic leather did: a
// long flag with one dash, and -v for the version.
func normalize(root *cobra.Command, args []string) []string {
	if len(args) > 0 && slices.Contains([]string{"-v", "-version", "--version"}, args[0]) {
		return []string{"version"}
	}
	cmd, _, _ := root.Find(doubleDashes(root, args))
	if cmd = cmp.Or(cmd, root); cmd.DisableFlagParsing {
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
		if flag != nil {
			args[i] = "--" + bare
		} else if len(name) == 1 {
			flag = cmd.Flags().ShorthandLookup(name)
		}
		if flag != nil && !hasValue && flag.NoOptDefVal == "" {
			i++ // the next one is its value, dash or not
		}
	}
	return args
}
