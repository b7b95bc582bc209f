package builtin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/proc/sandbox"
)

var errConflict = errors.New("something else changed it while the program ran; do this again")

// commit keeps all of the program's changes, or none if one is refused: a commit in git must not outlive a file that it adds.
// A refused change that a program makes in passing is left out instead, with a note.
func (c *confinement) commit() (note string, err error) {
	changes, err := c.changes()
	if err != nil {
		return "", fmt.Errorf("the program ran, but none of its changes were kept: %w", err)
	}
	touchesGit := slices.ContainsFunc(changes, func(change sandbox.Change) bool { return inGitDir(change.Path) })
	removes := slices.ContainsFunc(changes, func(change sandbox.Change) bool { return change.Op == sandbox.RemoveFile })
	after := newStagedLinks(changes)
	var kept []sandbox.Change
	var refused, omitted []string
	for _, change := range changes {
		refusal := c.protection.allow(change, c.box.Write, after)
		if refusal == nil && change.Conflicts {
			refusal = errConflict
		}
		switch {
		case refusal == nil:
			kept = append(kept, change)
		case change.IsNoOp():
		case c.protection.isIncidental(change, removes) && (!touchesGit || !c.inRepository(change.Path)):
			omitted = append(omitted, change.Path)
		default:
			refused = append(refused, fmt.Sprintf("%s: %v", change.Path, refusal))
		}
	}
	if len(refused) > 0 {
		return "", fmt.Errorf("the program ran, but none of its changes were kept, because of these:\n- %s", firstFew(refused, "\n- "))
	}
	if err := c.box.Commit(kept); err != nil {
		return "", fmt.Errorf("the program ran, but only some of its changes were kept: %w", err)
	}
	if len(omitted) > 0 {
		const format = "\n[sandbox: all was kept except %s; naming those in the Agent's sandbox.write would allow it]"
		note = fmt.Sprintf(format, firstFew(omitted, ", "))
	}
	return note, nil
}

// changes returns the program's changes as they would reach the real files.
func (c *confinement) changes() ([]sandbox.Change, error) {
	changes, err := c.box.Changes()
	if err != nil {
		return nil, err
	}
	for i := range changes {
		if err := c.git.restore(&changes[i]); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// inRepository reports whether the program could have added a file to a repository that it can write.
func (c *confinement) inRepository(path string) bool {
	dir := filepath.Join(repositoryTop(filepath.Dir(path)), ".git")
	return exists(dir) && belowAny(c.box.Write, dir)
}

func firstFew(items []string, separator string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}

// stagedLinks maps each path that a program changed to the target of the symbolic link that it will be, or to "".
type stagedLinks map[string]string

func newStagedLinks(changes []sandbox.Change) stagedLinks {
	links := stagedLinks{}
	for _, change := range changes {
		links[change.Path] = change.Link
	}
	return links
}

// resolved returns where a path will lead once the changes are made.
func (l stagedLinks) resolved(path string) string {
	target, _ := resolveWith(path, func(name string) (string, error) {
		to, changed := l[name]
		switch {
		case !changed:
			return os.Readlink(name)
		case to == "":
			return "", os.ErrInvalid
		}
		return to, nil
	})
	return target
}
