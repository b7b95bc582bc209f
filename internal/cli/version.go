package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"leather/internal/base/version"
)

func versionCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:         "version",
		Short:       "Print the version",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{noSettings: "yes"},
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(e.streams.Out, "leather %s (%s) %s/%s\n",
				version.Version(), version.Commit(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
