package eval

import (
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

// Sending is what a step or an output would have sent. Step is a label, and Output a type.
type Sending struct{ Step, Output, Text string }

// unsent returns how the sendings of a run differ from what is expected of one step or output.
func unsent(want api.Sent, all []Sending) (faults []string) {
	who := "step " + want.Step
	if want.Step == "" {
		who = "the " + want.Output + " output"
	}
	own := slices.DeleteFunc(slices.Clone(all), func(s Sending) bool { return s.Step != want.Step || s.Output != want.Output })
	matches := 0
	for _, s := range own {
		if !slices.ContainsFunc(want.Contains, func(text string) bool { return !strings.Contains(s.Text, text) }) {
			matches++
		}
	}
	for _, text := range want.NotContains {
		if slices.ContainsFunc(own, func(s Sending) bool { return strings.Contains(s.Text, text) }) {
			faults = append(faults, fmt.Sprintf("%s sent %q", who, textx.Excerpt(text, maxQuotedBytes)))
		}
	}
	switch {
	case want.Count == nil && matches > 0, want.Count != nil && matches == *want.Count:
		return faults
	case len(own) == 0:
		return append(faults, who+" sent nothing")
	case matches == 0:
		first := textx.Excerpt(own[0].Text, 2*maxQuotedBytes)
		return append(faults, fmt.Sprintf("%s sent nothing that holds %q; it first sent %q", who, want.Contains, first))
	}
	return append(faults, fmt.Sprintf("%s has a count of %d, not %d", who, matches, *want.Count))
}
