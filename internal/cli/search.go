package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

const searchLimit = 20

var searchFormats = []string{"json", "yaml", "name"}

// searcher finds records and prints them.
type searcher struct {
	streams      *output.Streams
	query        client.Query
	kind, format string
}

func searchCommand(e *env) *cobra.Command {
	s := searcher{streams: e.streams}
	cmd := &cobra.Command{
		Use:   "search WORD... | ID",
		Short: "Find runs, artifacts and hides by their words, or by the start of an id",
		Long: "Search lists the records that have all the words, newest first. Case and accents do not count, and there is no syntax.\n" +
			"A word of three letters or more also finds those that start with it. Words joined by one of - . _ / @ must be joined.\n" +
			"It reads the first MiB of a hide, of the text derived from it, or of an artifact, and the last MiB of a run.",
		Example: "leather search overdue invoice --since 7d\nleather search run_20260102_15\n" +
			"leather search timeout --kind runs --field-selector phase=Failed",
		RunE: e.withClient(s.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&s.kind, "kind", "", "Search one `KIND`: runs, artifacts or hides.")
	flags.Var((*age)(&s.query.Since), "since", sinceUsage)
	flags.StringVar(&s.query.Fields, "field-selector", "", "With --kind, take the records whose fields match a `SELECTOR`.")
	flags.IntVar(&s.query.Limit, "limit", searchLimit, "How many matches to list; 0 is all.")
	flags.StringVarP(&s.format, "output", "o", "", "The `FORMAT`: json, yaml or name.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(searchFormats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (s *searcher) run(ctx context.Context, c *client.Client, args []string) (err error) {
	switch {
	case len(args) == 0:
		return usagef("give the words to search for, or the start of an id")
	case s.format != "" && !slices.Contains(searchFormats, s.format):
		return usagef("-o %s is not one of %s", s.format, strings.Join(searchFormats, ", "))
	case s.kind != "":
		s.query.Kind, err = parseKind(s.kind)
		if err != nil {
			return err
		}
	case s.query.Fields != "":
		return usagef("--field-selector needs --kind, since each kind has its own fields")
	}
	found, err := s.searchAll(ctx, c, strings.Join(args, " "))
	if err != nil {
		return err
	}
	if len(found.Items) == 0 {
		fmt.Fprintf(s.streams.ErrOut, "No matches in %s.\n", c.Where())
	}
	if found.Metadata.Continue != "" {
		defer fmt.Fprintf(s.streams.ErrOut, "There are more matches than these %d; --limit 0 lists all.\n", len(found.Items))
	}
	return s.print(found)
}

// searchAll asks until every record has been searched, which takes more than once after an upgrade or a restore.
// If records come faster than they are indexed, it says so instead.
func (s *searcher) searchAll(ctx context.Context, c *client.Client, words string) (wire.Found[api.Named], error) {
	for before := 0; ; {
		found, err := c.Search(ctx, words, s.query)
		if err != nil || found.Unindexed == 0 {
			return found, err
		}
		if before == 0 {
			fmt.Fprintf(s.streams.ErrOut, "Indexing %s first.\n", output.Count(found.Unindexed, "more record"))
		} else if found.Unindexed >= before {
			s.streams.Warnf("the words of %s were not searched, as the index is behind the work", output.Count(found.Unindexed, "record"))
			return found, nil
		}
		before = found.Unindexed
	}
}

func (s *searcher) print(found wire.Found[api.Named]) error {
	if s.format == "json" || s.format == "yaml" {
		return s.streams.Encode(s.format, found)
	}
	var lines strings.Builder
	for _, hit := range found.Items {
		if s.format == "name" {
			fmt.Fprintln(&lines, hit.Record.Ref())
			continue
		}
		// An id is so long that a snippet beside it would be cut before its match.
		fmt.Fprintf(&lines, "%s  %s\n    ", hit.Record.Ref(), output.Ago(hit.Record.Head().CreationTimestamp))
		for _, part := range hit.Snippet {
			lines.WriteString(part.Text)
		}
		lines.WriteString("\n")
	}
	_, err := fmt.Fprint(s.streams.Out, lines.String())
	return err
}
