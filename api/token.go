package api

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// Scope says what a token may do.
type Scope string

// The scopes of a [Token].
const (
	// ScopeRead sees every resource and record, and changes nothing.
	ScopeRead Scope = "read"
	// ScopeAsk hands work to what is exposed, and sees only the answers to that.
	ScopeAsk Scope = "ask"
	// ScopeApprove is ScopeRead, and decides approvals.
	ScopeApprove Scope = "approve"
	// ScopeAdmin does everything, and so is a login to the machine.
	ScopeAdmin Scope = "admin"
)

// Scopes returns those that a token can have.
func Scopes() []Scope { return []Scope{ScopeRead, ScopeAsk, ScopeApprove, ScopeAdmin} }

// Includes reports whether a token of this scope may do what takes the other.
func (s Scope) Includes(other Scope) bool {
	return s == other || s == ScopeAdmin || s == ScopeApprove && other == ScopeRead
}

// Token is a credential for the HTTP API, without its secret.
type Token struct {
	// Name is empty for the server's own token, and for a caller who needs none.
	Name  string `json:"name,omitempty"`
	Scope Scope  `json:"scope"`
	// Only, unless empty, lists all the Agents and Curings that it may ask.
	Only      []Ref     `json:"only,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
}

// Check says why a token cannot be made.
func (t Token) Check() error {
	isName := regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,62}$`)
	switch {
	case !isName.MatchString(t.Name):
		return fmt.Errorf("%q is no name for a token: use up to 63 letters, digits and _.@-, starting with a letter or digit", t.Name)
	case !slices.Contains(Scopes(), t.Scope):
		return fmt.Errorf("the scope is read, ask, approve or admin, not %q", t.Scope)
	case len(t.Only) > 0 && t.Scope != ScopeAsk:
		return errors.New("only a token of the scope ask can be limited to named agents and curings")
	}
	for _, ref := range t.Only {
		if ref.Name == "" || ref.Kind != KindAgent && ref.Kind != KindCuring {
			return fmt.Errorf("a token can be limited to agents and curings, and %s is neither", ref)
		}
	}
	return nil
}

// MayAsk reports whether the token may hand work to a resource. An admin may ask one that is not exposed.
func (t Token) MayAsk(obj Object) bool {
	if t.Scope != ScopeAsk {
		return t.Scope == ScopeAdmin
	}
	return IsExposed(obj) && (len(t.Only) == 0 || slices.Contains(t.Only, obj.Ref()))
}

// MaySee reports whether the token may see work that was asked for under a name, at a time.
// One of the scope ask sees only its own, which that of an earlier token of the same name is not.
func (t Token) MaySee(askedBy string, at time.Time) bool {
	return t.Scope.Includes(ScopeRead) || askedBy == t.Name && !at.Before(t.CreatedAt)
}

// IsExposed reports whether obj is an Agent or a Curing that says expose: true.
func IsExposed(obj Named) bool {
	switch o := obj.(type) {
	case *Agent:
		return o.Spec.Expose
	case *Curing:
		return o.Spec.Expose
	}
	return false
}
