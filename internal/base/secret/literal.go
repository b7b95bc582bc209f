package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These find only what is surely a credential, as a manifest that holds one is refused. [LooksSecret] guesses more widely.
// The last group of a pattern is the credential, and a group before it is a name that has to pass [isCredential].
var (
	inAddress = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:([^/\s@{$][^/\s@{]*)@`),
		regexp.MustCompile(`(?i)https?://([^/\s:@{$]+)@`),
		regexp.MustCompile(`(?i)[?&](?:key|sig)=([^&#\s{$][^&#\s{]*)`),
		regexp.MustCompile(`[?&]([\w.-]+)=([^&#\s{$][^&#\s{]*)`),
		regexp.MustCompile(`(?:hooks\.slack\.com/services/\w+/\w+/|discord\.com/api/webhooks/\d+/|api\.telegram\.org/bot\d+:)([\w-]+)`),
		regexp.MustCompile(`\b((?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk-(?:ant|or|proj)-)[\w-]{20,})`),
		regexp.MustCompile(`(?:^|[\s=])[\w.-]+:([^\s@{$][^\s@{]*)@(?:tcp|unix)\(`),
		// A connection string, and a JSON object.
		regexp.MustCompile(`(?i);\s*(?:password|pwd|accountkey|sharedaccesskey)\s*=\s*["']?([^;\s"'{$]+)`),
		regexp.MustCompile(`"([\w-]+)\\?"\s*:\s*\\?"([^"{$\\]+)\\?"`),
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

	// Under these names, only a value that looks generated is a credential: --key may as well name a file.
	maybeCredential = regexp.MustCompile(`(?i:(^|[-_])(pat|pass|auth)|^-*(key|appid|code))$|_KEY$`)
	token           = regexp.MustCompile(`^[\w+%-][\w+/=%-]{19,}$`)
	randomRun       = regexp.MustCompile(`[[:alnum:]]{16,}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
)

// isCredential reports whether a value is surely a credential, given its name.
func isCredential(name, value string) bool {
	return namesCredential(name) || maybeCredential.MatchString(name) && !strings.Contains(name, "PUBLIC") && looksGenerated(value)
}

func looksGenerated(value string) bool {
	mixed := func(run string) bool {
		return strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	}
	return token.MatchString(value) && slices.ContainsFunc(randomRun.FindAllString(value, -1), mixed)
}

func namesCredential(name string) bool {
	return surelyCredential.MatchString(name) && !notCredential.MatchString(name)
}

// credentialsIn returns the credentials that the patterns find in a text, which may be a template.
func credentialsIn(text string, patterns ...[]*regexp.Regexp) (found []string) {
	for _, pattern := range slices.Concat(patterns...) {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			value := m[len(m)-1]
			if (len(m) == 2 || isCredential(m[1], value)) && !isSwitch(value) {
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
	return isCredential(name, text) && text != "" && !isSwitch(text) && !strings.Contains(text, "{{")
}

// IsLiteralArgument reports whether a program's argument spells out a credential, given the argument before it.
func IsLiteralArgument(before, arg string) bool {
	if len(credentialsIn(arg, inAddress, inArgument)) > 0 {
		return true
	}
	afterFlag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
	return afterFlag && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "$") && IsLiteral(before, arg)
}
