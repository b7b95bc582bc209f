package eval

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/base/textx"
)

// ApplyRatings makes the case of a run expect what its ratings, newest first, ask for. One bad rating outweighs the good ones.
// Then nothing that the run did is expected any longer, as any of it may have been the fault.
func ApplyRatings(c *api.Case, run *api.Run, ratings []*api.Rating) {
	if !slices.ContainsFunc(ratings, func(r *api.Rating) bool { return r.Verdict == api.RatedBad }) {
		return
	}
	var answer, expected, note string
	if c.Expect.Equals != nil {
		answer = *c.Expect.Equals
	}
	for _, r := range ratings {
		if r.Verdict == api.RatedBad {
			expected, note = cmp.Or(expected, r.Expect), cmp.Or(note, r.Note)
		}
	}
	c.Expect = correction(answer, expected)
	if expected == "" && note != "" {
		rubric := "The answer does not have the fault that a reviewer found in an earlier one: " + note
		c.Expect.Judge = &api.Judge{ModelRef: cmp.Or(run.Model, api.DefaultModel), Rubric: rubric}
	}
}

// correction returns what the right answer meets, and the bad one does not.
func correction(bad, expected string) api.Expectation {
	quoted, _ := textx.MarshalJSON(expected) // A string always encodes.
	switch {
	case expected == "" && bad == "":
		return api.Expectation{Regex: `\S`}
	case expected == "":
		return api.Expectation{Regex: `\S`, NotEquals: &bad} // The right answer may well hold the bad one, as "not spam" does.
	case !strings.Contains(bad, expected):
		return api.Expectation{Contains: []string{expected}}
	case !isStructured(bad) || isStructured(expected):
		return api.Expectation{Equals: &expected}
	case !strings.Contains(bad, string(quoted)) && !json.Valid([]byte(expected)):
		return api.Expectation{Contains: []string{string(quoted)}} // It is one of the answer's strings.
	}
	return api.Expectation{Contains: []string{expected}, NotEquals: &bad}
}

// isStructured reports whether an answer is a JSON object or list.
func isStructured(answer string) bool {
	kind := reflect.ValueOf(expr.Parse([]byte(answer))).Kind()
	return kind == reflect.Map || kind == reflect.Slice
}
