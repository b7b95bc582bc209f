// Package cli is the leather command. Each command has a file of its name and a line in root.go. A function
// of [env] declares its flags, and hands its work to a function or a type that has only what that work needs.
// Commands that read or change resources go through package client, and those that run agents through package app.
package cli

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"leather/internal/cli/output"
	"leather/internal/legacy/cmdline"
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
			searchCommand,
			describeCommand,
			logsCommand,
			eventsCommand,
			topCommand,
			waitCommand,
			answerCommand,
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
			feedbackCommand,
			queueCommand,
			dlqCommand,
			replayCommand,
			snapshotCommand,
		}},
		{"Set up", []command{
			initCommand,
			doctorCommand,
			explainCommand,
			convertCommand,
			buildCommand,
			tokenCommand,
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
	e := &env{streams: output.NewStreams(stdin, stdout, stderr, args)}
	root := newRoot(e)
	root.SetArgs(cmdline.Normalize(root, args))
	cmd, err := root.ExecuteC()
	e.streams.Progress.Clear()
	closeErr := e.closers.close()
	err = errors.Join(err, closeErr)
	if err == nil {
		return 0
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
		fmt.Fprintf(e.streams.ErrOut, "%s: %s\n", cmd.CommandPath(), strings.TrimSpace(message))
		if errors.As(err, new(x509.UnknownAuthorityError)) && e.settings != nil && e.settings.Server != "" {
			fmt.Fprintln(e.streams.ErrOut, "To trust a self-signed server, pass the tls.crt of its state directory with --server-ca.")
		}
		if !e.started {
			fmt.Fprintf(e.streams.ErrOut, "See %s --help.\n", cmd.CommandPath())
		}
	}
	if cmd.Name() == "diff" && err.Error() != "" {
		return 2 // there, 1 means that something differs
	}
	return code
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command { return newRoot(&env{streams: new(output.Streams)}) }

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
	root.SetIn(e.streams.In)
	root.SetOut(e.streams.RawOut)
	root.SetErr(e.streams.RawErr)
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
