package api

import (
	"errors"
	"fmt"
	"time"
)

// The verdicts of a [Rating].
const (
	RatedGood = "good"
	RatedBad  = "bad"
)

// maxRatingBytes bounds each text of a rating, which is kept for ever.
const maxRatingBytes = 16 << 10

// Rating is what one person thinks of a run's answer.
type Rating struct {
	Run string `json:"run"`
	// Rater tells people apart, as user/NAME, token/NAME or sender/ID. Each has one rating of a run.
	Rater string `json:"rater"`
	// By names the rater as an approval names who has decided it.
	By      string `json:"by"`
	Verdict string `json:"verdict"`
	// Expect is what a bad answer should have said.
	Expect  string    `json:"expect,omitempty"`
	Note    string    `json:"note,omitempty"`
	RatedAt time.Time `json:"ratedAt"`
}

// Check says why a rating cannot be kept.
func (r *Rating) Check() error {
	switch {
	case r.Verdict != RatedGood && r.Verdict != RatedBad:
		return fmt.Errorf("the verdict is good or bad, not %q", r.Verdict)
	case r.Verdict == RatedGood && r.Expect != "":
		return errors.New("only a bad rating takes an expected answer, as a good one expects the answer that was given")
	case max(len(r.Expect), len(r.Note)) > maxRatingBytes:
		return fmt.Errorf("a text of the rating is larger than the limit of %d KiB", maxRatingBytes>>10)
	}
	return nil
}

// RevisionRatings counts the rated runs of one revision. A run is bad if anyone has rated it so.
type RevisionRatings struct {
	Revision string `json:"revision"`
	Good     int    `json:"good"`
	Bad      int    `json:"bad"`
}
