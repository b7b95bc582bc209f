package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/chat"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
)

// agentFlags are the flags with which chat and run choose an agent and adjust it.
type agentFlags struct {
	chat.Overrides
	agent                string
	paths, attached      []string
	verbose, dev, resume bool
	server               serverChoice
}

func (f *agentFlags) add(e *env, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.agent, "agent", "", "The agent, as a `FILE` or a name.")
	addFileFlag(cmd, &f.paths, "A `PATH` with the agent, or with its model and tools. Can be repeated.")
	flags.StringArrayVar(&f.attached, "attach", nil,
		"A `FILE` that goes with the first message, such as a PDF or a picture. Can be repeated.")
	flags.StringVar(&f.System, "system", "", "The `TEXT` that replaces the system prompt.")
	flags.StringSliceVar(&f.AllowTools, "allow-tool", nil,
		"Add the tool with this `NAME`, such as write_file or shell. Can be repeated.")
	flags.BoolVar(&f.Yolo, "yolo", false, "Lift the confinement to the work directory, "+
		"the sandbox and the check for dangerous commands. Without an agent, also add every built-in tool.")
	flags.StringVar(&f.WorkDir, "workdir", "",
		"The `DIR` in which built-in tools work. It defaults to the agent's base directory, or else the current one.")
	flags.BoolVar(&f.verbose, "verbose", false, "Show each step on stderr, with what tools return.")
	_ = cmd.RegisterFlagCompletionFunc("agent", completeNames(e, api.KindAgent))
	_ = cmd.RegisterFlagCompletionFunc("allow-tool",
		cobra.FixedCompletions(tools.BuiltinNames(), cobra.ShellCompDirectiveNoFileComp))
}

// complete checks the flags, and adds the settings that were given as flags: only those win over an agent's own.
func (f *agentFlags) complete(s *config.Settings, cmd *cobra.Command) error {
	f.server = serverChoiceOf(s, cmd)
	given := cmd.Flags().Changed
	if given("system-prompt") {
		f.System = cmp.Or(f.System, s.SystemPrompt)
	}
	if given("reasoning-effort") {
		f.ReasoningEffort = s.ReasoningEffort
	}
	if given("max-iterations") {
		f.MaxIterations = s.MaxIterations
	}
	if f.WorkDir != "" {
		f.WorkDir = secret.Path(s.WorkDir, f.WorkDir)
		if !isDir(f.WorkDir) {
			return usagef("--workdir: %s is not a directory", f.WorkDir)
		}
	}
	return nil
}

// checkTools refuses a mistyped --allow-tool, which an agent with optional tools would quietly go without.
func (f *agentFlags) checkTools(cat api.Catalog) error {
	known := tools.BuiltinNames()
	for _, obj := range cat.List(api.KindSkill) {
		for _, t := range obj.(*api.Skill).Spec.Tools {
			known = append(known, t.Name)
		}
	}
	for _, entry := range f.AllowTools {
		if !strings.ContainsFunc(entry, func(r rune) bool { return r != '*' }) {
			return usagef("--allow-tool %q: name each tool, or use --yolo", entry)
		}
		if !strings.Contains(entry, "__") && !slices.ContainsFunc(known, func(name string) bool { return tools.Match(entry, name) }) {
			return usagef("--allow-tool: there is no tool %q%s", entry, textx.Suggest(entry, known))
		}
	}
	return nil
}

// subject returns --agent as an argument of run.
func (f *agentFlags) subject() string {
	if namesFile(f.agent) || namesResource(f.agent) {
		return f.agent
	}
	return "agent/" + f.agent
}

func newView(streams *output.Streams, secrets *secret.Resolver, f *agentFlags, calls bool) *chat.View {
	color := output.IsTerminal(streams.RawErr) && output.WantsColor()
	detail := chat.Detail{Calls: calls, Verbose: f.verbose, Dev: f.dev, Color: color}
	out := streams.Progress.Above(streams.RawOut)
	view := chat.NewView(out, streams.Progress.Above(streams.RawErr), secrets, detail)
	view.Progress = streams.Progress
	if screen := console.ScreenOf(streams.RawOut); screen != nil {
		view.Markdown = &console.MarkdownStream{Out: out, Size: screen.Size, Color: output.WantsColor()}
	}
	return view
}
