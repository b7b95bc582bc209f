package cli

import (
	"os"
	"slices"
)

// watchedSkillDirs returns the directories of skills for a server to watch: none, unless one is named or exists.
func (e *env) watchedSkillDirs() []string {
	dirs := e.settings.SkillDirs("")
	exists := func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil
	}
	if len(e.settings.SkillSources) == 0 && !slices.ContainsFunc(dirs, exists) {
		return nil
	}
	return dirs
}
