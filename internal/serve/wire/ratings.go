package wire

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
