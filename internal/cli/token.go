package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
)

func tokenCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke API tokens that have a scope",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say create, list, revoke or whoami") },
	}
	cmd.AddCommand(createTokenCommand(e), listTokensCommand(e), revokeTokenCommand(e), whoamiCommand(e))
	return cmd
}

func createTokenCommand(e *env) *cobra.Command {
	var (
		scope           string
		agents, curings []string
	)
	cmd := &cobra.Command{
		Use:     "create NAME --scope SCOPE",
		Short:   "Make a token, and print its secret this once",
		Example: "leather token create grafana --scope read\nleather token create webui --scope ask --agent assistant",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token := api.Token{Name: args[0], Scope: api.Scope(scope)}
			token.Only = append(refsTo(api.KindAgent, agents), refsTo(api.KindCuring, curings)...)
			if cmd.Flags().Changed("agent") && len(agents) == 0 || cmd.Flags().Changed("curing") && len(curings) == 0 {
				return usagef("--agent and --curing need a name")
			}
			if err := token.Check(); err != nil {
				return usagef("%v", err)
			}
			return createToken(cmd.Context(), e.streams, e.connector(), token)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&scope, "scope", "", "What it may do: read, ask, approve or admin. Required.")
	flags.StringSliceVar(&agents, "agent", nil, "With ask, limit it to the Agent of this `NAME`. Can be repeated.")
	flags.StringSliceVar(&curings, "curing", nil, "With ask, limit it to the Curing of this `NAME`. Can be repeated.")
	_ = cmd.MarkFlagRequired("scope")
	_ = cmd.RegisterFlagCompletionFunc("agent", completeNames(e, api.KindAgent))
	_ = cmd.RegisterFlagCompletionFunc("curing", completeNames(e, api.KindCuring))
	return cmd
}

func refsTo(kind string, names []string) (refs []api.Ref) {
	for _, name := range names {
		refs = append(refs, recordRef(kind, name))
	}
	return refs
}

// createToken prints only the secret on stdout, so that a script can take it.
func createToken(ctx context.Context, streams *output.Streams, conn connector, token api.Token) error {
	c, err := conn.connect(ctx, creating, false)
	if err != nil {
		return err
	}
	created, err := c.CreateToken(ctx, token)
	if err != nil {
		return err
	}
	streams.Warn(created.Warnings...)
	fmt.Fprintf(streams.ErrOut, "Token %s has the scope %s. Its secret is not kept, so copy it now.\n", created.Name, created.Scope)
	_, err = fmt.Fprintln(streams.Out, created.Secret)
	return err
}

func listTokensCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the tokens, without their secrets",
		Args:  cobra.NoArgs,
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			tokens, err := c.Tokens(ctx)
			if err != nil {
				return err
			}
			table := output.NewTable("NAME", "SCOPE", "ONLY", "CREATED")
			for _, t := range tokens {
				table.Add(t.Name, string(t.Scope), joinRefs(t.Only), t.CreatedAt.Local().Format(time.DateTime))
			}
			return table.Flush(e.streams.Out)
		}),
	}
}

func revokeTokenCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Remove a token, and end the requests that it has open",
		Args:  cobra.ExactArgs(1),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.RevokeToken(ctx, args[0]); err != nil {
				return err
			}
			_, err := fmt.Fprintf(e.streams.Out, "token %s revoked\n", args[0])
			return err
		}),
	}
}

func whoamiCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:         "whoami",
		Short:       "Show the name and the scope of the token in use, and what it may ask",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "server token"},
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			self, err := c.Self(ctx)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(e.streams.Out, "name:    %s\nscope:   %s\noffered: %s\n",
				cmp.Or(self.Name, "(the server's own)"), self.Scope, cmp.Or(joinRefs(self.Offered), "(nothing)"))
			return err
		}),
	}
}

func joinRefs(refs []api.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return strings.Join(names, ",")
}
