package prompt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Builtins are the variables that every run has.
var Builtins = []string{"agent_name", "now", "schedule", "tags"}

// Stray is a placeholder that seems meant to be filled in, and that no variable fills.
type Stray struct {
	// Text is the placeholder as it is written.
	Text string
	// Nearest is the variable of which it is a misspelling, if any.
	Nearest string
	// Env is the variable that it names, if it is {{env:NAME}}.
	Env string
}

// String says what is wrong with the placeholder.
func (s Stray) String() string {
	switch {
	case s.Env != "":
		return s.Text + " is not filled in here, as only addresses, headers, arguments and secrets read the environment"
	case s.Nearest != "":
		return fmt.Sprintf("%s is no variable; did you mean {{%s}}?", s.Text, s.Nearest)
	}
	return s.Text + " has no value, and is sent as typed"
}

var (
	anyPlaceholder = regexp.MustCompile(`\{\{\s*(?:env[:.]\s*(\w+)|\.?([\pL_][\pL\pN_.-]*))\s*\}\}`)
	codeSpan       = regexp.MustCompile("`+[^`\n]+`+")
	// A template that tests a variable expects it to be missing, and one that moves the dot reads other names.
	condition = regexp.MustCompile(`\{\{-?\s*(?:else )?if [^}]*`)
	movesDot  = regexp.MustCompile(`\{\{-?\s*(?:range|with) `)
	word      = regexp.MustCompile(`[\pL\pN_-]+`)
)

// Strays returns those of a Markdown prompt in which the known variables are set.
//
// Braces that are the prompt's own text are left out: those in code, those with spaces inside as other template
// languages have them, and ${{...}}. Only a misspelling of a variable is a stray there too, unless both of the first two hold.
// In a fence, which is often a sample of another language, it must be a slip and not merely a similar word.
func Strays(text string, known []string) (found []Stray) {
	if !strings.Contains(text, "{{") {
		return nil
	}
	code, fence := codeIn(text)
	tested := word.FindAllString(strings.Join(condition.FindAllString(text, maxActions), " "), -1)
	otherNames := movesDot.MatchString(text)
	for _, at := range anyPlaceholder.FindAllStringSubmatchIndex(text, maxActions) {
		stray, inCode := Stray{Text: text[at[0]:at[1]]}, code[at[0]]
		spaced := strings.HasPrefix(stray.Text, "{{ ")
		if strings.HasSuffix(text[:at[0]], "$") && spaced || isKeyword(stray.Text) {
			continue
		}
		if at[2] >= 0 {
			stray.Env = text[at[2]:at[3]]
		}
		name := nameIn(stray.Text)
		head, _, _ := strings.Cut(name, ".")
		if otherNames && stray.Env == "" || slices.Contains(known, name) || slices.Contains(known, head) ||
			slices.Contains(tested, head) || slices.Contains(scopeNames, head) {
			continue
		}
		// The formats of docker and its like read {{.Name}}.
		foreign := inCode && (spaced || strings.IndexFunc(head, unicode.IsUpper) == 0)
		if stray.Env == "" && !foreign {
			stray.Nearest = misspelt(head, known)
		}
		if fence[at[0]] && !isSlip(head, stray.Nearest) {
			stray.Nearest = ""
		}
		if (stray.Nearest != "" || !inCode && !spaced) && !slices.Contains(found, stray) {
			found = append(found, stray)
		}
	}
	return found
}

// StraysInCommand returns those of a hook, which is all code.
func StraysInCommand(command string, known []string) (found []Stray) {
	for _, m := range anyPlaceholder.FindAllStringSubmatch(command, maxActions) {
		if m[1] != "" {
			found = append(found, Stray{Text: m[0], Env: m[1]})
		} else {
			found = append(found, Strays("`"+m[0]+"`", known)...)
		}
	}
	return found
}

// codeIn marks the bytes of a text that are in a code fence or a code span, and those that are in a fence.
func codeIn(text string) (code, fence []bool) {
	code, fence = make([]bool, len(text)), make([]bool, len(text))
	lines := strings.Split(text, "\n")
	start := 0
	for i, fenced := range Fenced(lines) {
		spans := [][]int{{0, len(lines[i])}}
		if !fenced {
			spans = codeSpan.FindAllStringIndex(lines[i], -1)
		}
		for _, span := range spans {
			for at := span[0]; at < span[1]; at++ {
				code[start+at], fence[start+at] = true, fenced
			}
		}
		start += len(lines[i]) + 1
	}
	return code, fence
}

// isSlip reports whether a near name has letters swapped, or one dropped or added inside it. That seldom makes
// another word, as a changed letter or ending does: stage and state, name and names.
func isSlip(typed, meant string) bool {
	if len(typed) == len(meant) {
		return sameLetters(typed, meant)
	}
	return meant != "" && typed[0] == meant[0] && typed[len(typed)-1] == meant[len(meant)-1]
}

func sameLetters(a, b string) bool {
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	return slices.Equal(letters(a), letters(b))
}

var separators = strings.NewReplacer("_", "", "-", "")

// misspelt returns the known name that differs from name only as a slip of the hand would make it.
func misspelt(name string, known []string) string {
	fold := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	typed := fold(name)
	best, least := "", 3
	for _, candidate := range known {
		other := fold(candidate)
		if max(len(typed)-len(other), len(other)-len(typed)) > 2 {
			continue
		}
		distance := levenshtein.ComputeDistance(typed, other)
		swapped := distance == 2 && len(typed) > 2 && sameLetters(typed, other)
		// A short word is one letter away from too many others, as date is from data.
		near := distance == 0 || swapped || distance == 1 && max(len(typed), len(other)) >= 5 || min(len(typed), len(other)) >= 9
		if near && distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
