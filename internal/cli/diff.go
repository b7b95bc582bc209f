package cli

import (
	"encoding/json"
	"fmt"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"leather/internal/plan"
	"leather/internal/server"
)

func diffCommand(e *env) *cobra.Command {
	a := applying{Apply: server.Apply{DryRun: true}}
	cmd := &cobra.Command{
		Use:     "diff -f DIR|FILE|-",
		Short:   "Show what apply would change",
		Long:    "Show what apply would change. The exit code is 0 for nothing, 1 for something and 2 for an error.",
		Example: "leather diff -f agents --prune",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, result, err := e.apply(cmd.Context(), &a)
			if err != nil {
				return err
			}
			var differs error
			for _, c := range result.Changes {
				if c.Verb == string(plan.Unchanged) {
					continue
				}
				before, err := declaredText(c.Before)
				if err != nil {
					return err
				}
				after, err := declaredText(c.After)
				if err != nil {
					return err
				}
				fmt.Fprint(e.out, udiff.Unified(c.String()+" (stored)", c.String()+" ("+c.Verb+")", before, after))
				differs = &exitError{code: 1}
			}
			return differs
		},
	}
	a.addFlags(cmd)
	return cmd
}

// declaredText outlines the part of a resource that its file decides.
func declaredText(resource json.RawMessage) (string, error) {
	if resource == nil {
		return "", nil
	}
	var declared struct {
		Metadata struct {
			Labels      json.RawMessage `json:"labels,omitempty"`
			Annotations json.RawMessage `json:"annotations,omitempty"`
		} `json:"metadata,omitzero"`
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(resource, &declared); err != nil {
		return "", err
	}
	return outline(declared)
}
