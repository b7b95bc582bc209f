package textx

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "")

// Suggest returns `; did you mean "x"?` for the known word nearest to typed,
// or nothing if none is near.
func Suggest(typed string, known []string) string {
	fold := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	word := fold(typed)
	best := ""
	least := min(max(len(word)/3, 2), len(word)-1, 4) + 1
	for _, candidate := range known {
		other := fold(candidate)
		if len(word) > len(other)+least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, other)
		if len(word) >= 4 && strings.Contains(other, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
