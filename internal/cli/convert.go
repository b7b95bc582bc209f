package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

func convertCommand(e *env) *cobra.Command {
	var (
		paths []string
		dir   string
	)
	cmd := &cobra.Command{
		Use:   "convert [-o DIR]",
		Short: "Write short files as manifests",
		Long: "Write the directories that the settings name, or the files of -f, as manifests that apply\n" +
			"to the same resources. It overwrites nothing.",
		Example:     "leather convert --config config.yaml --tannery tannery.yaml -o manifests",
		Args:        noArgsButFiles,
		Annotations: map[string]string{helpSettings: classicPlaces},
		RunE: func(*cobra.Command, []string) error {
			return convert(e.streams, e.settings, e.files(), paths, dir)
		},
	}
	addFileFlag(cmd, &paths, fileUsage)
	cmd.Flags().StringVarP(&dir, "output", "o", "", "Write a file for each resource into `DIR`, instead of all to stdout.")
	return cmd
}

// convert writes manifests into dir, or with "" to stdout.
func convert(streams *output.Streams, settings *config.Settings, files fileReader, paths []string, dir string) error {
	sources := slices.DeleteFunc(files.read(paths), func(s source) bool { return s.of != nil })
	if len(paths) == 0 {
		sources = files.readClassic()
	}
	if err := report(streams, sources); err != nil {
		return err
	}
	objects := objectsOf(sources)
	if len(objects) == 0 {
		return errors.New("there is nothing to convert; name the workspace with --config, --agent-dir or -f")
	}
	model := settings.Model()
	if len(paths) == 0 && api.NewSet(objects...)[model.Ref()] == nil &&
		slices.ContainsFunc([]string{"model", "llm_endpoint", "llm_provider"}, settings.IsSet) {
		objects = append(objects, model)
	}
	manifests, err := load.Convert(objects)
	if err != nil {
		return err
	}
	if dir != "" {
		return writeManifests(streams, dir, manifests, objects[0].Head().Origin.BaseDir)
	}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		if _, err := fmt.Fprintf(streams.RawOut, "---\n%s", manifests[name]); err != nil {
			return err
		}
	}
	return nil
}

func writeManifests(streams *output.Streams, dir string, files map[string][]byte, baseDir string) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if old, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !bytes.Equal(old, files[name]) {
			return fmt.Errorf("%s exists and differs, so nothing is written", filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, files[name], 0o644); err != nil {
			return err
		}
		fmt.Fprintln(streams.Out, "created:", path)
	}
	if abs, err := filepath.Abs(dir); err == nil && abs != baseDir {
		fmt.Fprintf(streams.ErrOut,
			"note: relative paths in these resources started at %s, and now start at the directory given to -f\n", baseDir)
	}
	return nil
}
