package wire

import "leather/api"

// Ratings is the reply to GET ratings.
type Ratings struct {
	// Newest are the last that were given, and Revisions count the runs of all.
	Newest    []Rating        `json:"newest"`
	Revisions []RatedRevision `json:"revisions"`
}

// Rated is an agent or, if that is empty, the steps of an owner.
type Rated struct {
	Agent string  `json:"agent,omitempty"`
	Owner api.Ref `json:"owner,omitzero"`
}

// Rating is one with what its run was of.
type Rating struct {
	api.Rating
	Rated
}

// RatedRevision counts the rated runs of one revision.
type RatedRevision struct {
	Rated
	api.RevisionRatings
}

// Rate is the body of POST runs/NAME/rate. Its fields are those of an [leather/api.Rating].
type Rate struct {
	Verdict string `json:"verdict"`
	Expect  string `json:"expect,omitempty"`
	Note    string `json:"note,omitempty"`
	// By is the caller's name for itself, which counts only if its token has none.
	By string `json:"by,omitempty"`
}

// Unrate is the body of POST runs/NAME/unrate.
type Unrate struct {
	// By is as that of a [Rate].
	By string `json:"by,omitempty"`
	// All withdraws everyone's rating, and is for an admin.
	All bool `json:"all,omitempty"`
}
