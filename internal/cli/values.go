package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/cli/output"
	"leather/internal/spec/load"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
)

func addValueFlags(cmd *cobra.Command) {
	cmd.Flags().StringArray("set", nil, "Give a pack a value, as `NAME=VALUE`. It wins over --values. Can be repeated.")
	cmd.Flags().StringArray("values", nil, "Give a pack the values in a YAML `FILE` of NAME: VALUE lines. Can be repeated.")
}

// givenValues are those of --values and --set, of which the later win.
type givenValues struct {
	all []pack.Value
	// packs are the declarations of those that the command names.
	packs []*api.Pack
}

// readValues reads the flags of [addValueFlags], if the command has them.
func readValues(streams *output.Streams, cmd *cobra.Command, args []string) (given givenValues, err error) {
	flag := func(name string) []string {
		list, _ := cmd.Flags().GetStringArray(name) // A command without the flag has an empty list.
		return list
	}
	paths := flag("filename")
	if cmd.Flags().Lookup("filename") == nil {
		return given, nil
	}
	for _, file := range flag("values") {
		data, err := fsx.ReadFile(file, node.MaxBytes>>20)
		if err != nil {
			return given, fmt.Errorf("--values: %w", err)
		}
		values, problems := pack.ReadValues(file, data)
		if err := report(streams, nil, problems...); err != nil {
			return given, err
		}
		given.all = append(given.all, values...)
	}
	for _, pair := range flag("set") {
		value, err := parseSet(pair)
		if err != nil {
			return given, err
		}
		given.all = append(given.all, value)
	}
	if len(given.all) == 0 {
		return given, nil
	}
	// run and chat also take the file of an agent.
	agent, _ := cmd.Flags().GetString("agent")
	for _, arg := range append([]string{agent}, args...) {
		if hasFileEnding(arg) {
			paths = append(paths, arg)
		}
	}
	if len(paths) == 0 {
		return given, usagef("--set and --values are for a pack; name it with -f")
	}
	for _, path := range slices.Concat(paths, flag("against")) {
		if declared := packAt(path); declared != nil {
			given.packs = append(given.packs, declared)
		}
	}
	return given, nil
}

// parseSet reads one argument of --set.
func parseSet(pair string) (pack.Value, error) {
	name, text, ok := strings.Cut(pair, "=")
	if !ok || name == "" {
		return pack.Value{}, usagef("--set takes NAME=VALUE")
	}
	return pack.Value{Name: name, Text: text, File: "--set"}, nil
}

func packAt(path string) *api.Pack {
	if path == "-" {
		return nil
	}
	return load.PackOf(path)
}

// of returns the values for one of the command's paths: those that it declares.
// What no pack declares goes to each pack or, if there is none, to any path, so that loading refuses it.
func (g givenValues) of(path string) []pack.Value {
	if len(g.packs) == 0 {
		return g.all
	}
	own := packAt(path)
	if own == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.all), func(v pack.Value) bool {
		declares := func(p *api.Pack) bool {
			_, ok := p.Values[v.Name]
			return ok
		}
		return !declares(own) && slices.ContainsFunc(g.packs, declares)
	})
}

// byName returns the values for a path as a Source holds them.
func (g givenValues) byName(path string) map[string]string {
	values := map[string]string{}
	for _, value := range g.of(path) {
		values[value.Name] = value.Text
	}
	return values
}

// byPath returns the values for the Sources of a server. It refuses wrong ones now, as no edit of a file could mend them.
func (g givenValues) byPath(streams *output.Streams, paths []string) (map[string]map[string]string, error) {
	all := map[string]map[string]string{}
	for _, path := range paths {
		if len(g.of(path)) == 0 {
			continue
		}
		if err := report(streams, nil, load.CheckValues(path, g.of(path))...); err != nil {
			return nil, err
		}
		all[path] = g.byName(path)
	}
	return all, nil
}
