package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/console"
	"leather/internal/serve/client"
)

func completionCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:         "completion bash|zsh|fish",
		Short:       "Print a script that completes commands, flags and resource names",
		Example:     "source <(leather completion bash)",
		ValidArgs:   []string{"bash", "zsh", "fish"},
		Args:        cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		Annotations: map[string]string{noSettings: "yes"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(e.streams.RawOut, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(e.streams.RawOut)
			}
			return cmd.Root().GenFishCompletion(e.streams.RawOut, true)
		},
	}
}

const completionTimeout = 2 * time.Second

func completeFrom(typed string, words []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, typed)
	}), cobra.ShellCompDirectiveNoFileComp
}

// listNames lists a kind's objects, each after a prefix. A prompt is no place for errors, so on one it lists none.
func listNames(e *env, cmd *cobra.Command, kind *api.Kind, prefix string) (names []string) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if kind == nil || e.loadSettings(cmd) != nil {
		return nil
	}
	c, err := e.connector().connect(ctx, existing, false)
	if err != nil {
		return nil
	}
	q := client.Query{Kind: kind, Limit: defaultLimit}
	if cmd.Name() == "approve" || cmd.Name() == "deny" {
		q.Fields = "state=" + api.ApprovalPending
	}
	list, err := c.List(ctx, q)
	if err != nil {
		return nil
	}
	for _, obj := range list.Items {
		names = append(names, prefix+console.OneLine(obj.Head().Name))
	}
	return names
}

func completeNames(e *env, kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeFrom(typed, listNames(e, cmd, api.FindKind(kind), ""))
	}
}

// completeTarget completes what parseTarget reads.
func completeTarget(e *env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 && !strings.Contains(args[0], "/") {
			return completeNames(e, args[0])(cmd, args, typed)
		}
		if kind, _, ok := strings.Cut(typed, "/"); ok {
			return completeFrom(typed, listNames(e, cmd, api.FindKind(kind), kind+"/"))
		}
		return completeFrom(typed, kindNames())
	}
}

func completeFields(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	paths := kindNames()
	if dot := strings.LastIndex(typed, "."); dot >= 0 {
		paths = nil
		if f, err := findField(typed[:dot]); err == nil {
			for _, key := range keysOf(f.Type) {
				paths = append(paths, typed[:dot+1]+key)
			}
		}
	}
	paths, directive := completeFrom(typed, paths)
	return paths, directive | cobra.ShellCompDirectiveNoSpace
}
