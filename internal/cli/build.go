package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/spec/load"
)

func buildCommand(e *env) *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "build -f DIR|FILE|-",
		Short: "Print the resources that files come to, after values, patches and prefixes",
		Long: "Print the resources that files come to, as manifests. In the place of a Source stand\n" +
			"its resources, after its values, patches and prefix. It needs no store or server.",
		Example: "leather build -f machines/laptop\nleather build -f packs/triage --set repo=acme/site",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(paths) == 0 {
				return usagef("give the files with -f DIR, -f FILE or -f -")
			}
			return build(e.streams, e.files().readWhole(cmd.Context(), paths), e.settings.WorkDir)
		},
	}
	addFileFlag(cmd, &paths, fileUsage)
	addGitLoginFlag(cmd)
	return cmd
}

// build prints each resource under comments that say where it came from, with paths that start at workDir.
func build(streams *output.Streams, sources []source, workDir string) error {
	if err := report(streams, sources); err != nil {
		return err
	}
	objects := slices.DeleteFunc(objectsOf(sources), func(obj api.Object) bool {
		return slices.ContainsFunc(sources, func(s source) bool { return s.of != nil && s.of.Ref() == obj.Ref() })
	})
	if len(objects) == 0 {
		return errors.New("the files declare no resource")
	}
	inComment := strings.NewReplacer(workDir+string(filepath.Separator), "", "\n", " ", "\r", " ")
	for _, obj := range objects {
		manifest, err := load.Manifest(obj)
		if err != nil {
			return err
		}
		origin := obj.Head().Origin
		comments := "# from " + inComment.Replace(placeOf(origin)) + "\n"
		for _, patch := range origin.Patches {
			comments += "# with " + inComment.Replace(patch) + "\n"
		}
		if _, err := fmt.Fprintf(streams.RawOut, "---\n%s%s", comments, manifest); err != nil {
			return err
		}
	}
	return nil
}
