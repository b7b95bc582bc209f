package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
	"leather/internal/spec/load/pack"
	"leather/manifests"
)

const defaultWorkspace = "my-agents"

type initFlags struct {
	template string
	set      []string
	standIn  bool
	search   []string
	// home and overwrite are for init without DIR.
	home      string
	overwrite bool
}

func initCommand(e *env) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [DIR] [--template NAME]",
		Short: "Write a workspace to start from",
		Long: `Write a workspace that can be moved and committed: a Model, an agent, a curing, an eval and a README,
or with --template one of the examples. Nothing is replaced: a .gitignore gains the lines that it lacks,
the README is called README.leather.md if you have your own, and if another of its files exists, nothing is written.

The Model is the one that the settings name, as --llm-endpoint and --model do. If they name none,
init offers at a terminal the models of the servers that it finds, or asks for an endpoint.
In a script it asks nothing and contacts nothing, and a stand-in answers until you name a model.

Without DIR or --template, it asks for the directory. With --dir, and where there is no terminal to ask at,
it instead writes a config.yaml and one scheduled agent to --dir.`,
		Example: "leather init my-agents\nleather init my-agents --llm-endpoint http://localhost:11434 --model qwen3:4b\n" +
			"leather init --template invoices --set csv=paid.csv",
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{noSettings: "yes", helpSettings: "model llm-endpoint llm-provider"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(f.set) > 0 && !cmd.Flags().Changed("template") {
				return usagef("--set gives a value to a template; name one with --template")
			}
			if meansHome(cmd, args, e.streams) {
				return f.writeHome(cmd, e.streams)
			}
			return f.writeWorkspace(e, cmd, args)
		},
	}
	cmd.Flags().StringVar(&f.template, "template", "",
		"Start from the example of this `NAME`, which is also the default for DIR. A wrong name lists them.")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "Write a default into the template's pack.yaml, as `NAME=VALUE`. Can be repeated.")
	cmd.Flags().BoolVar(&f.standIn, "stand-in", false, "Ask nothing and name no model, whatever the settings say.")
	cmd.Flags().StringSliceVar(&f.search, "search", nil, "The `URL`s at which to look for a model server. Default: the setting "+
		"llm_endpoint, or else OLLAMA_HOST, or else the ports of Ollama, llama.cpp, LM Studio and vLLM on this machine.")
	cmd.Flags().StringVar(&f.home, "dir", "~/.leather", "Without DIR, where the files go.")
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "Without DIR, replace files that exist.")
	_ = cmd.RegisterFlagCompletionFunc("template", completeTemplates) // The flag exists, and has no other function.
	return cmd
}

// isBareInit reports whether the command names neither a directory nor a template.
func isBareInit(cmd *cobra.Command, args []string) bool {
	return len(args) == 0 && !cmd.Flags().Changed("template")
}

// meansHome reports whether the command asks for the files of [initHome], and not for a workspace.
func meansHome(cmd *cobra.Command, args []string, streams *output.Streams) bool {
	return isBareInit(cmd, args) && (firstGiven(cmd, "dir", "overwrite") != "" || !canAsk(streams))
}

func (f *initFlags) writeHome(cmd *cobra.Command, streams *output.Streams) error {
	if name := firstGiven(cmd, "stand-in", "search"); name != "" {
		return usagef("--%s needs the directory to write, as in leather init my-agents", name)
	}
	if name := firstGiven(cmd, modelFlags...); name != "" {
		streams.Warnf("--%s is not written to config.yaml; it is for leather init DIR", name)
	}
	return initHome(streams, f.home, f.overwrite)
}

func (f *initFlags) writeWorkspace(e *env, cmd *cobra.Command, args []string) error {
	values, err := templateValues(cmd, f.set)
	if err != nil {
		return err
	}
	if err := f.check(cmd, args); err != nil {
		return err
	}
	// It opens no store, so it needs no home directory to keep one in.
	if err := cmd.Flags().Set("state-dir", os.DevNull); err != nil {
		return err
	}
	if err := e.loadSettings(cmd); err != nil {
		return err
	}
	e.streams.Warn(e.settings.Warnings...)
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	picker := modelPicker{
		streams: e.streams, settings: e.settings, secrets: e.secrets, standIn: f.standIn,
		servers: serversToSearch(e.settings, f.search, cmd.Flags().Changed("search")),
	}
	dir := cmp.Or(strings.Join(args, ""), f.template)
	if isBareInit(cmd, args) {
		typed, err := picker.ask(ctx, "The directory for the workspace ["+defaultWorkspace+"]: ")
		if err != nil {
			return err
		}
		dir = secret.Path("", cmp.Or(typed, defaultWorkspace))
	}
	return initWorkspace(ctx, e.streams, picker, dir, f.template, values)
}

// modelFlags are the settings that name a model.
var modelFlags = []string{"model", "llm-endpoint", "llm-provider"}

// check refuses what does not go with DIR or --template.
func (f *initFlags) check(cmd *cobra.Command, args []string) error {
	if name := firstGiven(cmd, "dir", "overwrite"); name != "" {
		return usagef("--%s goes with neither DIR nor --template", name)
	}
	if name := firstGiven(cmd, modelFlags...); name != "" && f.standIn {
		return usagef("--stand-in names no model, so it does not go with --%s", name)
	}
	if len(args) > 0 && args[0] == "" {
		return usagef("DIR is empty; the working directory is a dot")
	}
	if cmd.Flags().Changed("template") {
		return checkTemplate(f.template)
	}
	return nil
}

// firstGiven returns the first of these flags that is on the command line, or "".
func firstGiven(cmd *cobra.Command, names ...string) string {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

// initWorkspace writes a template to dir, or the starter if template is empty.
func initWorkspace(
	ctx context.Context, streams *output.Streams, picker modelPicker, dir, template string, values []pack.Value,
) error {
	files, err := readStarter()
	if template != "" {
		files, err = readTemplate(template)
	}
	if err != nil {
		return err
	}
	var declared api.Pack
	if err := yaml.Unmarshal(files[pack.FileName], &declared); err != nil {
		return err
	}
	if err := files.setDefaults(declared, values); err != nil {
		return err
	}
	picker.wanted = declared.Values["model"].Description
	readme := files.placeReadme(dir)
	// Nobody should answer questions only to be refused.
	if err := files.checkRoom(dir); err != nil {
		return err
	}
	model, err := picker.pick(ctx)
	if err != nil {
		return err
	}
	modelFile, err := files.nameModel(model)
	if err != nil {
		return err
	}
	ignored := files.takeIgnored(dir)
	if err := files.create(dir, ignored); err != nil {
		return err
	}
	for _, name := range files.names() {
		fmt.Fprintf(streams.Out, "created: %s\n", filepath.Join(dir, name))
	}
	if ignored != "" {
		fmt.Fprintf(streams.Out, "added to: %s\n", filepath.Join(dir, ignoreFile))
	}
	fmt.Fprintf(streams.ErrOut, "\n%s\n\n", describeModel(model, filepath.Join(dir, modelFile)))
	if template != "" {
		fmt.Fprintf(streams.ErrOut, "%s says what to run next.\n", filepath.Join(dir, readme))
		return nil
	}
	next := string(firstCommands().FindSubmatch(files[readme])[1])
	if filepath.Clean(dir) != "." {
		next = fmt.Sprintf("cd %s\n%s", shellWord(dir), next)
	}
	fmt.Fprintf(streams.ErrOut, "Test the agent, try it on one note, and leave it running:\n\n%s\n", output.Indent(next, "  "))
	return nil
}

var firstCommands = textx.LazyRegexp("(?s)```sh\n(.*?)\n```")

func readStarter() (newFiles, error) {
	files := newFiles{}
	if err := files.add(manifests.Starter, "starter/workspace", "."); err != nil {
		return nil, err
	}
	// The loader passes over a dot directory.
	err := files.add(manifests.Schemas, "schemas", ".schemas")
	return files, err
}

// describeModel says what will answer in a new workspace, and in which file to change that.
func describeModel(model api.ModelSpec, file string) string {
	if model.Provider == "" {
		return "No model is named, so a stand-in answers. For real answers, start a server such as Ollama, pull a model\n" +
			"(ollama pull qwen3:4b), and put its endpoint and id in " + file + "."
	}
	what := cmp.Or(model.Model, "the server's own")
	where := cmp.Or(model.Endpoint.Text, "provider "+model.Provider)
	return fmt.Sprintf("The model is %s, at %s. To change it, edit %s.", what, where, file)
}

var plainWord = textx.LazyRegexp(`^[\w./-]+$`)

// shellWord quotes text, if a shell would not take it as it is.
func shellWord(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
