package realmodel

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	subjects = []string{"The billing service", "A night operator", "The backup job", "Our oldest customer", "The search index"}
	verbs    = []string{"reported", "repaired", "ignored", "measured", "caused", "predicted", "explained"}
	objects  = []string{"a slow export", "two failed logins", "a full disk", "an expired certificate", "a lost invoice"}
	places   = []string{"in Lisbon", "after the upgrade", "before dawn", "on the staging cluster", "during the audit"}
)

// Text returns at least size bytes of numbered lines, the same for the same
// arguments. No line occurs twice, nor in a text with another number.
func Text(number, size int) string {
	random := rand.New(rand.NewPCG(uint64(number), 0))
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	var text strings.Builder
	for line := 1; text.Len() < size; line++ {
		fmt.Fprintf(&text, "%d.%d %s %s %s %s.\n", number, line, pick(subjects), pick(verbs), pick(objects), pick(places))
	}
	return text.String()
}
