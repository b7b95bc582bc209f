package cli

import (
	"io/fs"
	"maps"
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
	files[ignoreFile] = append(ignored, files[ignoreFile]...)
	return files, err
}

// modelValues are the values with which each template names its model, and the flags that do the same.
var modelValues = map[string]string{"model": "model", "endpoint": "llm-endpoint", "provider": "llm-provider"}

// templateValues reads the pairs of --set. Those that name the model become its flags, so that init asks for no other.
func templateValues(cmd *cobra.Command, pairs []string) (values []pack.Value, err error) {
	for _, pair := range pairs {
		value, err := parseSet(pair)
		if err != nil {
			return nil, err
		}
		flag, namesModel := modelValues[value.Name]
		if !namesModel {
			values = append(values, value)
		} else if err := cmd.Flags().Set(flag, value.Text); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// setDefaults makes these values the defaults in a template's pack.yaml.
func (f newFiles) setDefaults(declared api.Pack, values []pack.Value) error {
	names := slices.Sorted(maps.Keys(declared.Values))
	for _, value := range values {
		if !slices.Contains(names, value.Name) {
			return usagef("--set: the template has no value %q; it has %s", value.Name, strings.Join(names, ", "))
		}
		if err := f.set(pack.FileName, "values."+value.Name+".default", value.Text); err != nil {
			return err
		}
	}
	return nil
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
