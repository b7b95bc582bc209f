package config

import "leather/internal/base/secret"

// SkillDirs returns the places of SKILL.md files, the one that wins first: the
// project's, the home directory's, then each skill source. The project is the
// given directory, or else the working directory.
func (s *Settings) SkillDirs(project string) []string {
	dirs := []string{secret.Path(secret.Path(s.WorkDir, project), ".agents/skills"), secret.Path(s.WorkDir, "~/.agents/skills")}
	for _, dir := range s.SkillSources {
		dirs = append(dirs, secret.Path(s.WorkDir, dir))
	}
	return dirs
}
