package builtin

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/proc/sandbox"
	"leather/internal/base/textx"
)

// credentialPlaceholder, with a number after it, stands for a credential in git's settings.
const credentialPlaceholder = "hidden-by-sandbox-"

// gitCredential matches the user and password of a URL, and a header that authorizes.
var gitCredential = textx.LazyRegexp(`(?i)(https?://)([^/\s@"]+)(@)|(extraheader\s*=\s*"?authorization: *)([^"\r\n]+)`)

// gitView is how a program sees git's own files. An index tells git to pass over the tracked files that the sandbox hides,
// which git would otherwise take for changed and fail to read. Settings have placeholders for their credentials.
// Both are undone in what the program writes.
type gitView struct {
	// originals and substitutes hold the real content of a file, and what the program sees.
	originals, substitutes map[string][]byte
	// skipped holds, for an index, the entries that were marked.
	skipped map[string][]string
	// lines maps a setting that holds a placeholder to the real one. A credential is thus never put into another address.
	lines map[string]string
}

// newGitView takes the directories that the program sees, the paths that are hidden in them, and files of git's settings.
func newGitView(visible, hidden, settings []string) *gitView {
	v := &gitView{
		originals: map[string][]byte{}, substitutes: map[string][]byte{}, skipped: map[string][]string{}, lines: map[string]string{},
	}
	shown := func(path string) bool { return belowAny(visible, path) && !belowAny(hidden, path) }
	for _, path := range settings {
		if shown(path) {
			v.hideCredentials(path)
		}
	}
	byRepository := map[string][]string{}
	for _, path := range hidden {
		if belowAny(visible, path) && exists(path) {
			top := repositoryTop(filepath.Dir(path))
			byRepository[top] = append(byRepository[top], strings.TrimPrefix(strings.TrimPrefix(path, top), "/"))
		}
	}
	for top, names := range byRepository {
		if index := resolved(gitDir(top) + "/index"); shown(index) {
			v.skipHidden(index, names)
		}
	}
	return v
}

func (v *gitView) hideCredentials(path string) {
	original := readHead(path)
	if !gitCredential().Match(original) {
		return
	}
	var substitute []byte
	for line := range strings.Lines(string(original)) {
		hidden := gitCredential().ReplaceAllString(line, fmt.Sprintf("${1}${4}%s%d${3}", credentialPlaceholder, len(v.lines)))
		if hidden != line {
			v.lines[strings.TrimSpace(hidden)] = strings.TrimSpace(line)
		}
		substitute = append(substitute, hidden...)
	}
	v.originals[path] = original
	v.substitutes[path] = substitute
}

func (v *gitView) skipHidden(path string, hidden []string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	original, _ := os.ReadFile(path) // What cannot be read does not parse.
	index, err := parseGitIndex(original)
	if err != nil {
		return
	}
	skipped := index.setSkipWorktree(true, func(name string) bool { return belowAny(hidden, name) })
	if len(skipped) == 0 {
		return
	}
	v.skipped[path] = skipped
	v.originals[path] = original
	v.substitutes[path] = index.encode()
}

// restore undoes the substitutions in a file that the program wrote.
func (v *gitView) restore(change *sandbox.Change) error {
	if change.Op != sandbox.WriteFile {
		return nil
	}
	// The original was read just before the sandbox began to watch for conflicts.
	if original, ok := v.originals[change.Path]; ok {
		current, _ := os.ReadFile(change.Path) // One that is gone differs too.
		change.Conflicts = !bytes.Equal(original, current)
	}
	if skipped, ok := v.skipped[change.Path]; ok {
		return restoreIndex(*change, skipped)
	}
	_, substituted := v.originals[change.Path]
	// A repository that was moved has its settings under a new name.
	if substituted || len(v.lines) > 0 && isGitConfig(change.Path) {
		return v.restoreCredentials(*change)
	}
	return nil
}

func restoreIndex(change sandbox.Change, skipped []string) error {
	data, err := os.ReadFile(change.Staged)
	if err != nil {
		return err
	}
	index, err := parseGitIndex(data)
	if err != nil {
		return nil //nolint:nilerr // It holds no marks that could be cleared.
	}
	index.setSkipWorktree(false, func(name string) bool { return slices.Contains(skipped, name) })
	return change.Restage(index.encode())
}

func (v *gitView) restoreCredentials(change sandbox.Change) error {
	var restored []byte
	for line := range strings.Lines(string(readHead(change.Staged))) {
		setting := strings.TrimSpace(line)
		if original, ok := v.lines[setting]; ok {
			line = strings.Replace(line, setting, original, 1)
		}
		restored = append(restored, line...)
	}
	return change.Restage(restored)
}
