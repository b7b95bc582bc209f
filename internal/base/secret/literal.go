package secret

import (
	"regexp"
	"slices"
	"strings"
)

// These find only what is surely a credential, as a manifest that holds one is refused. [LooksSecret] guesses more widely.
// The last group of a pattern is the credential, and a group before it is a name that has to pass [namesCredential].
var (
	inAddress = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:([^/\s@{$][^/\s@{]*)@`),
		regexp.MustCompile(`(?i)https?://([^/\s:@{$]+)@`),
		regexp.MustCompile(`(?i)[?&](?:key|sig)=([^&#\s{$][^&#\s{]*)`),
		regexp.MustCompile(`[?&]([\w.-]+)=([^&#\s{$][^&#\s{]*)`),
		regexp.MustCompile(`(?:hooks\.slack\.com/services/\w+/\w+/|discord\.com/api/webhooks/\d+/|api\.telegram\.org/bot\d+:)([\w-]+)`),
	}
	inArgument = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|\s)(?:--[\w-]+=)?([\w-]+)=["']?([^\s"'{$]+)`),
		regexp.MustCompile(`(?:^|\s)(--[\w-]+) +["']?([^\s"'{$-][^\s"'{]*)`),
		regexp.MustCompile(`(?:^|["'=])([\w-]+): *(?:\w+ +)?([^\s"'{$/]+)(?:$|["'])`),
	}

	surelyCredential = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|` +
		`(api|access|auth|private|client|secret|subscription)[-_]?key|` +
		`authorization|^cookie)$`)
	notCredential = regexp.MustCompile(`(?i)(^|[-_])(no|use|max|page|next|sync|continuation|stop|eos)[-_]?(token|secret|password)$`)
)

func namesCredential(name string) bool {
	return surelyCredential.MatchString(name) && !notCredential.MatchString(name)
}

// credentialsIn returns the credentials that the patterns find in a text, which may be a template.
func credentialsIn(text string, patterns ...[]*regexp.Regexp) (found []string) {
	for _, pattern := range slices.Concat(patterns...) {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			named := len(m) == 2 || namesCredential(m[1])
			if value := m[len(m)-1]; named && !isSwitch(value) {
				found = append(found, value)
			}
		}
	}
	return found
}

func isSwitch(value string) bool { return value == "true" || value == "false" }

// IsLiteral reports whether text, written as the value of a field, header or variable of that name, spells out a credential.
func IsLiteral(name, text string) bool {
	if len(credentialsIn(text, inAddress)) > 0 {
		return true
	}
	return namesCredential(name) && text != "" && !isSwitch(text) && !strings.Contains(text, "{{")
}

// IsLiteralArgument reports whether a program's argument spells out a credential, given the argument before it.
func IsLiteralArgument(before, arg string) bool {
	if len(credentialsIn(arg, inAddress, inArgument)) > 0 {
		return true
	}
	afterFlag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
	return afterFlag && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "$") && IsLiteral(before, arg)
}
