package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/chat"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
)

func chatCommand(e *env) *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:   "chat [QUESTION | FILE]",
		Short: "Talk with an agent",
		Long: `Talk with an agent. Each line is a turn, and /help lists the commands. It needs no server.
With --server, the server's agent of that name runs there.
Without --agent, the agent can read files, search the web, and use every skill and MCP server.`,
		Example: "leather chat\nleather chat --allow-tool edit_file \"fix the typos in the README\"\n" +
			"leather chat -f agents --agent triage\nleather chat --resume",
		Annotations:       map[string]string{helpSettings: "model llm-endpoint reasoning-effort max-iterations skill-source stats"},
		PersistentPreRunE: e.startAnywhere,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(e.settings, cmd); err != nil {
				return err
			}
			first := strings.Join(args, " ")
			if f.agent == "" && hasFileEnding(first) && !strings.Contains(first, " ") {
				f.agent, first = first, ""
			}
			return newAgentRunner(e).chat(cmd.Context(), &f, first)
		},
	}
	f.add(e, cmd)
	cmd.Flags().BoolVar(&f.resume, "resume", false, "Continue the last conversation.")
	cmd.Flags().BoolVar(&f.dev, "dev", false, "Show the size of each request and reply.")
	return cmd
}

func (r agentRunner) chat(ctx context.Context, f *agentFlags, first string) (err error) {
	if slices.Contains(f.paths, "-") {
		return usagef("a conversation is read from stdin, so -f - cannot be")
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s := &chat.Session{Stats: r.settings.Stats, WorkDir: r.settings.WorkDir, View: newView(r.streams, r.secrets, f, true)}
	if r.settings.StateDir != os.DevNull {
		s.Dir = filepath.Join(r.settings.StateDir, "chat")
	}
	if s.Record, err = conversation(r.streams, r.settings, f, s.Dir); err != nil {
		return err
	}
	if s.Attached, err = chat.Attach(ctx, f.attached...); err != nil {
		return err
	}
	if s.Partner, err = r.openPartner(ctx, f, s.View); err != nil {
		return err
	}
	if s.Input, err = openInput(r.streams, r.closers, s.Dir, s.View); err != nil {
		return err
	}
	s.Approve = asker{r.streams, r.secrets, s.Ask}.approve
	return s.Run(ctx, first)
}

// openPartner returns the agent of a conversation, which is the server's or one in this process, and labels the view with it.
func (r agentRunner) openPartner(ctx context.Context, f *agentFlags, view *chat.View) (chat.Partner, error) {
	onServer, err := f.server.takes(f.agent)
	if err != nil {
		return nil, err
	}
	if onServer && len(f.paths) == 0 {
		remote, err := r.openRemote(ctx, f, f.agent, view)
		if err == nil {
			view.Label = remote.Agent.Name
		}
		return remote, err
	}
	assistant, err := r.openAssistant(ctx, f, view)
	if err != nil {
		return nil, err
	}
	r.closers.addFirst(assistant.Runtime) // It reads the store, so it is closed before that.
	if assistant.Agent != nil {
		view.Label = assistant.Agent.Name
	}
	return assistant, nil
}

// conversation returns a new one or, with --resume, the last, whose agent and workspace stand in for flags left out.
func conversation(streams *output.Streams, settings *config.Settings, f *agentFlags, dir string) (r chat.Record, err error) {
	if f.resume {
		r, err = chat.Last(dir)
		if errors.Is(err, os.ErrNotExist) {
			streams.Warn("there is no conversation to resume, so this is a new one")
		} else if err != nil {
			return r, fmt.Errorf("resume: %w", err)
		}
	}
	if f.agent == "" {
		f.agent, f.System = r.Agent, cmp.Or(f.System, r.System)
	}
	if len(f.paths) == 0 {
		f.paths = r.Paths
	}
	r.Setup = chat.Setup{Agent: f.agent, System: f.System}
	if namesFile(f.agent) {
		r.Agent = secret.Path(settings.WorkDir, f.agent)
	}
	for _, path := range f.paths {
		r.Paths = append(r.Paths, secret.Path(settings.WorkDir, path))
	}
	return r, nil
}

// openInput returns a line editor if there is a terminal to draw it on. It is closed when the command ends.
func openInput(streams *output.Streams, closers *closerList, dir string, view *chat.View) (chat.Input, error) {
	if !output.IsTerminal(streams.In) {
		return chat.Lines(textx.NewReader(streams.In), io.Discard), nil
	}
	for _, screen := range []io.Writer{streams.RawErr, streams.RawOut} {
		if output.IsTerminal(screen) && os.Getenv("TERM") != "dumb" {
			editor, err := chat.NewEditor(streams.In.(*os.File), screen.(*os.File), dir, view)
			if err == nil {
				closers.add(editor)
			}
			return editor, err
		}
	}
	return chat.Lines(streams.In, streams.ErrOut), nil
}
