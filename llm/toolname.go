package llm

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxToolNameBytes = 64

// WireName returns a name that every provider accepts. It depends on name alone, so
// the calls in a conversation's history keep matching their tools. One that has to
// change ends in a hash of the original, so that different names stay different.
func WireName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if safe == name && name != "" && len(name) <= maxToolNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return safe[:min(len(safe), maxToolNameBytes-len(suffix))] + suffix
}
