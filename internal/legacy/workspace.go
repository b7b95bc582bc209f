// Package legacy holds what exists only for users of classic leather. This package reads the workspace
// that the classic settings name, and takes over the state that classic leather left. The packages
// below it have classic leather's routes, run history, state files, command line and workflow run.
package legacy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"leather/api"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

// InUse reports whether the classic directory settings are a source of resources:
// when one is given or, with no -f, when a default place exists.
func InUse(s *config.Settings, hasPaths bool) bool {
	if slices.ContainsFunc([]string{"agent_dir", "tool_dir", "worker_dir", "mcp_servers_file", "tannery"}, s.IsSet) {
		return true
	}
	return !hasPaths && slices.ContainsFunc([]string{s.AgentDir, s.MCPServersFile}, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// LoadAgents loads the classic workspace's agents, tools and MCP servers, and leaves out its workers and tannery.
func LoadAgents(loader *load.Loader, s *config.Settings) *load.Result {
	return loader.Directories(api.Directories{AgentDir: s.AgentDir, ToolDir: s.ToolDir, MCPServersFile: s.MCPServersFile}, s.WorkDir)
}

// LoadTannery loads the tannery alone, with its routes and curings.
func LoadTannery(s *config.Settings) *load.Result {
	return new(load.Loader).Directories(api.Directories{Tannery: s.Tannery}, s.WorkDir)
}

// ArtifactDir returns the tannery's directory of artifacts, or "". A tannery that exists must be readable.
func ArtifactDir(s *config.Settings) (string, error) {
	dirs, err := StateDirs(s)
	if err != nil {
		return "", fmt.Errorf("read the tannery: %w", err)
	}
	return dirs.Artifacts, nil
}

// Check returns what is wrong between the resources of a classic workspace and its settings.
func Check(s *config.Settings, resources api.Set) (problems []load.Problem) {
	if _, err := os.Stat(s.AgentDir); err != nil {
		const message = "the agent directory does not exist; set --agent-dir, or give files with -f"
		problems = append(problems, load.Problem{File: s.AgentDir, Message: message})
	}
	if _, err := os.Stat(s.Tannery); s.Tannery != "" && err != nil {
		problems = append(problems, load.Problem{File: s.Tannery, Message: "the tannery file does not exist"})
	}
	needsNoID := s.LLMProvider == api.ProviderEcho || s.LLMProvider == api.ProviderFixture
	if s.ModelID != "" || needsNoID || resources[s.Model().Ref()] != nil {
		return problems
	}
	for _, obj := range resources.List(api.KindAgent) {
		a := obj.(*api.Agent)
		if a.Spec.ModelRef == api.DefaultModel && a.Spec.Model == "" && !jobsSetModel(resources, a.Name) {
			const message = "no model is set: give one here, in the lifecycle, in config.yaml or with --model"
			problems = append(problems, load.Problem{File: a.Origin.File, Key: "model", Message: message})
		}
	}
	return problems
}

// jobsSetModel reports whether an agent has Lifecycles, and each of them names a model. A step cannot name one.
func jobsSetModel(resources api.Set, agent string) bool {
	for _, obj := range resources {
		if work, _ := api.WorkOf(obj); len(work.Steps) > 0 && slices.Contains(work.Agents(), agent) {
			return false
		}
	}
	found := false
	for _, obj := range resources.List(api.KindLifecycle) {
		job := obj.(*api.Lifecycle)
		if job.Spec.Agent != agent {
			continue
		}
		if job.Spec.Model == "" {
			return false
		}
		found = true
	}
	return found
}
