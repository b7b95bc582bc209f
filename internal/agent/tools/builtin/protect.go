package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
)

// protection decides which writes need approval: those that change what leather loads or runs.
// The file tools ask it before they write, and a program's changes pass it on their way out of the sandbox.
type protection struct {
	secrets *secrets
	loader  Loader
	// known are the files that the settings and resources name.
	known pathSet
	code  *hostCode
	// allowed are the paths that the agent's sandbox names for writing.
	allowed []string
}

func (g *guard) protection(ctx context.Context) (*protection, error) {
	resources, err := g.resources(ctx)
	if err != nil {
		return nil, err
	}
	w := tools.WorkspaceOf(ctx)
	p := &protection{secrets: g.secretsAmong(resources, w), loader: g.loader, allowed: grantedPaths(w, w.Sandbox.Write)}
	p.code = newHostCode(writable(w))
	self, _ := os.Executable() // It is empty if it is not known.
	paths := []string{self, secret.Path("", "~/.leather"), secret.Path("", "~/bin")}
	paths = slices.Concat(paths, gitPaths(w.Dir), onPath("sh"), onPath("git"), onPath("ssh"), onPath("pass"))
	if loadedPaths := g.settings().Guarded.LoadedPaths; loadedPaths != nil {
		paths = append(paths, loadedPaths(w.Dir)...)
	}
	for _, obj := range resources {
		paths = append(paths, p.filesOf(obj)...)
		p.code.addResource(obj)
	}
	paths = append(paths, p.code.named...)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		// An agent that was put to work inside such a directory keeps the rest of it.
		if path != "" && !sandbox.Within(resolved(path), p.secrets.workDir) {
			p.known.add(path)
		}
	}
	return p, nil
}

// filesOf returns the files that leather loads for a resource.
func (p *protection) filesOf(obj api.Object) []string {
	origin := obj.Head().Origin
	var names []string
	switch spec := obj.SpecValue().(type) {
	case *api.SkillSpec:
		names = []string{spec.Directory}
	case *api.ModelSpec:
		names = []string{spec.Fixture}
	case *api.EvalSpec:
		names = p.loader.Includes(origin.File, origin.BaseDir)
	case *api.SourceSpec:
		names = append(localRepository(spec.Git, origin.BaseDir), spec.Skills...)
	}
	var files []string
	for _, name := range append(names, origin.File) {
		if name != "" {
			files = append(files, secret.Path(origin.BaseDir, name))
		}
	}
	return files
}

// reason returns why changing a file needs approval, or "". No directory in path is a link.
// content returns what the file will hold, and is called only if that matters.
// inNewDir lets through the env files and tracked hooks that come with a clone, as nothing runs there yet.
func (p *protection) reason(path string, inNewDir bool, content func() []byte) string {
	switch name := strings.ToLower(filepath.Base(path)); {
	case p.secrets.isOwn(path) || anyBelow(path, p.secrets.own.targets) || anyBelow(path, p.secrets.own.links):
		return "it holds leather's state or a secret"
	case slices.Contains(p.allowed, path):
		return ""
	case isEnvFile(path) && !inNewDir:
		return "it is an env file"
	case p.known.reliesOn(path), name == "shell-tools.json":
		return "leather loads or runs it"
	case p.code.finds(path, p.allowed):
		return "a hook, a step or an MCP server would load it, outside the sandbox"
	case p.isHomeSetting(path):
		return "it is among the settings in the home directory"
	case isGitHook(path) && !isWorktreePointer(path, content()), isTrackedHook(path, inNewDir),
		isGitConfig(path) && addsGitCommand(readHead(path), content()):
		return "git runs it, or what it names"
	case p.loader.MayDeclare(path) && (p.loader.Declares(path, content()) || p.loader.Declares(path, readHead(path))):
		return "it declares resources"
	}
	return ""
}

func (p *protection) isHomeSetting(path string) bool {
	return p.secrets.home.covers(path, append([]string{p.secrets.workDir}, p.allowed...))
}

// readHead returns as much of a file as edit_file takes, which is more than leather loads, or nothing if it cannot be read.
func readHead(path string) []byte {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxEditBytes+1)) // What was read is all there is to judge.
	return data
}

// allow is the check on each change of a program that may write to the given directories.
func (p *protection) allow(change sandbox.Change, writable []string, after stagedLinks) error {
	// A directory is judged by the files in it, but none is left behind among the home directory's settings.
	isSetting := p.isHomeSetting(change.Path) && !anyBelow(change.Path, p.allowed)
	if change.Op == sandbox.RemoveDir || change.Op == sandbox.MakeDir && !isSetting {
		return nil
	}
	why := p.reason(change.Path, change.InNewDir, func() []byte { return readHead(change.Staged) })
	if why == "" && change.Link != "" && !slices.Contains(p.allowed, change.Path) {
		why = p.linkReason(change, writable, after)
	}
	switch {
	case why == "":
		return nil
	case p.secrets.isOwn(change.Path):
		return errSecret
	}
	return fmt.Errorf("%s, so it needs approval; use write_file, or name it in the Agent's sandbox.write", why)
}

// isIncidental reports whether a refused change is one that programs make in passing: to their settings in the home directory,
// or to a file that comes with a package. If the call also removes files, a new setting may be the only copy of one.
func (p *protection) isIncidental(change sandbox.Change, callRemoves bool) bool {
	if p.isHomeSetting(change.Path) {
		return !callRemoves
	}
	inPackage := strings.Contains(change.Path, "/node_modules/") || strings.Contains(change.Path, "/site-packages/")
	return inPackage && change.InNewDir && !p.code.finds(change.Path, p.allowed) && !p.known.reliesOn(change.Path)
}

// linkReason returns why a new symbolic link could bring leather to load something, or "".
func (p *protection) linkReason(change sandbox.Change, writable []string, after stagedLinks) string {
	to := change.Link
	if !filepath.IsAbs(to) {
		to = filepath.Dir(change.Path) + "/" + to
	}
	target := after.resolved(to)
	switch {
	case p.loader.MayDeclare(change.Path), isGitConfig(change.Path), inGitDir(change.Path + "/"):
		return "it is a link under a name that leather or git loads"
	case exists(target) && !isDir(target):
		return ""
	case !belowAny(writable, target), strings.Contains(strings.TrimLeft(change.Link, "./"), ".."):
		return "it is a link that leads out of the work directory"
	case p.code.findsBelow(change.Path, p.allowed):
		return "it is a link through which a hook, a step or an MCP server would load code"
	case p.declaresBelow(target):
		return "it is a link to a directory of resources"
	}
	return ""
}

func (p *protection) declaresBelow(dir string) bool {
	found := errors.New("found")
	return errors.Is(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if p.loader.MayDeclare(path) && p.loader.Declares(path, readHead(path)) {
			return found
		}
		return nil
	}), found)
}

// writeRisk returns why a file tool needs approval to make a file hold some content, or "".
func (g *guard) writeRisk(ctx context.Context, given string, content func(old []byte) []byte) (string, error) {
	w := tools.WorkspaceOf(ctx)
	if w.Yolo {
		return "", nil
	}
	place, err := locate(ctx, given)
	if err != nil {
		return "", err
	}
	defer place.Close()
	p, err := g.protection(ctx)
	if err != nil {
		return "", err
	}
	target := resolved(place.path)
	if !sandbox.Within(p.secrets.workDir, target) {
		return "", nil // The write will be refused.
	}
	after := func() []byte { return content(readHead(target)) }
	why := p.reason(target, false, after)
	if why == "" {
		// The name may be a link that leather loads.
		why = p.reason(filepath.Join(resolved(filepath.Dir(place.path)), filepath.Base(place.path)), false, after)
	}
	info, err := os.Stat(target)
	switch {
	case why != "" || err != nil || slices.Contains(p.allowed, target):
	case sandbox.HardLinked(info):
		why = "it has a second name, which leather may load"
	case p.secrets.check(target) != nil:
		why = "it may hold secrets"
	}
	switch {
	case why == "":
		return "", nil
	case p.secrets.isOwn(target):
		return fmt.Sprintf("writes %s: %s", given, why), nil
	}
	return fmt.Sprintf("writes %s: %s; naming it in the Agent's sandbox.write would allow that", given, why), nil
}
