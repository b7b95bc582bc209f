package tools

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"leather/llm"
)

const separator = "__"

func qualify(server, tool string) string { return server + separator + tool }

func isQualified(name string) bool { return strings.Contains(name, separator) }

// serverParts returns each start of entry that could be a server's name, since
// both halves of server__tool may hold the separator themselves.
func serverParts(entry string) (parts []string) {
	for i := 1; i < len(entry); i++ {
		if strings.HasPrefix(entry[i:], separator) {
			parts = append(parts, entry[:i])
		}
	}
	return parts
}

func toolLabel(name string) string { return "tool/" + name }

func isGlob(entry string) bool { return strings.ContainsAny(entry, `*?[\`) }

// match is path.Match without the special place of the slash, which MCP tool
// names may hold. A name also matches as the model sees it.
func match(glob, name string) bool {
	if !isGlob(glob) {
		return glob == name || glob == llm.WireName(name)
	}
	ok, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}

// Match reports whether a name or glob stands for the tool with a name.
func Match(entry, name string) bool { return match(entry, name) || llm.WireName(entry) == name }

func matchAny(globs []string, names ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return match(glob, name) })
	})
}

// nearest returns the known name that name is most likely a slip for, or "".
func nearest(name string, known []string) string {
	best := ""
	least := max(2, len(name)/3) + 1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}
