package builtin

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"leather/internal/agent/tools"
)

type danger struct {
	what    string
	pattern *regexp.Regexp
}

// words is the further words of one simple command.
const words = `(?:\s[^;&|\n]*)?\s`

// dangers stand unless dangerous_command_patterns is set. They catch a slip, not an adversary.
var dangers = []danger{
	{
		"a recursive delete",
		regexp.MustCompile(`\brm` + words + `(-[a-zA-Z]*[rR]|--recursive)|\bfind` + words + `(-delete|-exec\s+rm)\b`),
	},
	{"a forced push", regexp.MustCompile(`\bgit` + words + `push` + words + `(-[a-z]*f|--force|--mirror|\+\S)`)},
	{
		"a discard of uncommitted work",
		regexp.MustCompile(`\bgit` + words + `(reset` + words + `--hard|clean` + words + `(-[a-zA-Z]*f|--force))`),
	},
	{"a drop of a table or database", regexp.MustCompile(`(?i)\b(drop\s+(table|database|schema)|truncate\s+table|dropdb)\b`)},
	{"a write to a disk", regexp.MustCompile(`\b(mkfs|wipefs)\b|\bdd` + words + `of=/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper)`)},
	{"a recursive change of permissions", regexp.MustCompile(`\bch(mod|own)` + words + `(-[a-z]*R|--recursive)`)},
	{"a download piped to a shell", regexp.MustCompile(`\b(curl|wget)\s[^;\n]*\|\s*(sudo\s+)?(ba|z|da)?sh\b`)},
	{"a command as another user", regexp.MustCompile(`\b(sudo|doas)\s`)},
}

var unquote = strings.NewReplacer("\\\n", " ", `\`, "", `"`, "", `'`, "")

func (pt *programTools) risk(ctx context.Context, p Program) string {
	risks := []string{pt.danger(ctx, p), pt.sandboxRisk(tools.WorkspaceOf(ctx))}
	return strings.Join(slices.DeleteFunc(risks, func(risk string) bool { return risk == "" }), ", and ")
}

func (pt *programTools) danger(ctx context.Context, p Program) string {
	s := pt.settings()
	if !s.ConfirmDangerous || tools.WorkspaceOf(ctx).Yolo {
		return ""
	}
	list := dangers
	if len(s.DangerousPatterns) > 0 {
		list = nil
		for _, pattern := range s.DangerousPatterns {
			if pattern.String() == "default" {
				list = append(list, dangers...)
			} else {
				list = append(list, danger{"it matches " + pattern.String(), pattern})
			}
		}
	}
	line := strings.Join(append([]string{p.Command}, p.Args...), " ")
	for _, d := range list {
		if d.pattern.MatchString(line) || d.pattern.MatchString(unquote.Replace(line)) {
			return "dangerous command: " + d.what
		}
	}
	return ""
}
