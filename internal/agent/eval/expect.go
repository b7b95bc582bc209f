package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
)

// unmet returns the expectations that do not hold, the judge's aside.
func unmet(e api.Expectation, out Outcome) (faults []string) {
	if out.Failure != nil {
		return []string{"the run failed: " + out.Failure.Error()}
	}
	need := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	for _, text := range e.Contains {
		need(strings.Contains(out.Answer, text), "the answer does not contain %q", textx.Excerpt(text, maxQuotedBytes))
	}
	for _, text := range e.NotContains {
		need(!strings.Contains(out.Answer, text), "the answer contains %q", textx.Excerpt(text, maxQuotedBytes))
	}
	trimmed := strings.TrimSpace(out.Answer)
	if e.Equals != nil {
		need(trimmed == strings.TrimSpace(*e.Equals), "the answer does not equal %q", textx.Excerpt(*e.Equals, maxQuotedBytes))
	}
	if e.NotEquals != nil {
		need(trimmed != strings.TrimSpace(*e.NotEquals), "the answer equals %q", textx.Excerpt(*e.NotEquals, maxQuotedBytes))
	}
	matched, _ := regexp.MatchString(e.Regex, trimmed) // Validation refuses one that does not compile.
	need(matched, "the answer does not match %#q", e.Regex)
	if len(e.JSONSchema) > 0 {
		_, err := agent.ValidateOutput(e.JSONSchema, out.Answer)
		need(err == nil, "the answer does not satisfy jsonSchema: %v", err)
	}
	for _, entry := range e.ToolCalled {
		// A model may well ask for a tool that the agent has lost.
		called := func(c agent.ToolRecord) bool { return !c.Invalid && tools.Match(entry, c.Name) }
		need(slices.ContainsFunc(out.Calls, called), "%s was not called", entry)
	}
	for _, entry := range e.ToolNotCalled {
		if i := slices.IndexFunc(out.Calls, func(c agent.ToolRecord) bool { return tools.Match(entry, c.Name) }); i >= 0 {
			need(false, "%s was called", out.Calls[i].Name)
		}
	}
	for _, want := range e.Sent {
		faults = append(faults, unsent(want, out.Sent)...)
	}
	if e.MaxTokens != nil {
		need(out.Usage.Total() <= *e.MaxTokens, "the run spent %d tokens, and maxTokens is %d", out.Usage.Total(), *e.MaxTokens)
	}
	return faults
}
