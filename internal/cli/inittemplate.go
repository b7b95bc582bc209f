package cli

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/examples"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
	"leather/internal/spec/load/pack"
	"leather/manifests"
)

// sampleMaker is the script that has made the samples of an example, which a workspace does not need.
const sampleMaker = "make-samples.sh"

// readTemplate returns the files that a workspace gets from an example.
func readTemplate(name string) (newFiles, error) {
	files := newFiles{}
	if err := files.add(examples.Files, name, "."); err != nil {
		return nil, err
	}
	delete(files, sampleMaker)
	ignored, err := manifests.Starter.ReadFile("starter/workspace/.gitignore")
	files[".gitignore"] = append(ignored, files[".gitignore"]...)
	return files, err
}

func templateNames() (names []string) {
	entries, _ := examples.Files.ReadDir(".") // The top of an embedded tree always exists.
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// describeTemplate returns the description in an example's pack.yaml.
func describeTemplate(name string) (string, error) {
	data, err := fs.ReadFile(examples.Files, path.Join(name, pack.FileName))
	if err != nil {
		return "", err
	}
	var declared api.Pack
	err = yaml.Unmarshal(data, &declared)
	return strings.TrimSpace(declared.Description), err
}

// checkTemplate lists the templates, unless name is one.
func checkTemplate(name string) error {
	names := templateNames()
	if slices.Contains(names, name) {
		return nil
	}
	table := output.NewTable("TEMPLATE", "DESCRIPTION")
	for _, name := range names {
		description, err := describeTemplate(name)
		if err != nil {
			return err
		}
		table.Add(name, description)
	}
	var list strings.Builder
	if err := table.Flush(&list); err != nil {
		return err
	}
	return usagef("there is no template %q%s\n\n%s", name, textx.Suggest(name, names), &list)
}

func completeTemplates(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return templateNames(), cobra.ShellCompDirectiveNoFileComp
}
