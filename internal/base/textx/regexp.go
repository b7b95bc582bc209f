package textx

import (
	"regexp"
	"sync"
)

// LazyRegexp compiles a pattern when it is first used, so that a command which does not need it starts sooner.
func LazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
