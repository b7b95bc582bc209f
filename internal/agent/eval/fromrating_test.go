package eval

import (
	"testing"

	"leather/api"
)

func TestTheCaseOfABadRatingTakesTheRightAnswerAndNotTheBadOne(t *testing.T) {
	for _, tc := range []struct{ bad, expect, right string }{
		{"spam", "", "not spam"},
		{"spam", "ham", "It is ham."},
		{"not spam", "spam", "spam"},
		{`{"label": "not spam"}`, "spam", `{"label":"spam"}`},
		{`{"label": "question", "maybe": "bug"}`, "bug", `{"label":"bug"}`},
		{`{"stars": 15}`, "5", `{"stars":5}`},
		{`[{"a":1}]`, `{"a":1}`, `{"a":1}`},
	} {
		c := api.Case{Expect: api.Expectation{Equals: &tc.bad}}
		ApplyRatings(&c, &api.Run{}, []*api.Rating{{Verdict: api.RatedBad, Expect: tc.expect}})
		if len(unmet(c.Expect, Outcome{Answer: tc.bad})) == 0 {
			t.Errorf("%+v: the bad answer passes", tc)
		}
		if faults := unmet(c.Expect, Outcome{Answer: tc.right}); len(faults) > 0 {
			t.Errorf("%+v: %q", tc, faults)
		}
	}
}
