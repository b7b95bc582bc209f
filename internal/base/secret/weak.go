package secret

import (
	"slices"

	"leather/internal/base/textx"
)

// ordinary matches a word or two with a few digits at the end, or a number: what any text may hold.
var ordinary = textx.LazyRegexp(`^(?:(?:\pL\p{Ll}{0,13}|\p{Lu}{2,14})(?:[-_ ]\pL{1,10}){0,2}[-_]?\d{0,4}|\d{1,10})$`)

// HasWeak reports whether [Resolver.Scrub] removes a value that reads like ordinary text,
// and so may alter text that holds no secret.
func (r *Resolver) HasWeak() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.ContainsFunc(r.values, ordinary().MatchString)
}
