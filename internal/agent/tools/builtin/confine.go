package builtin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"leather/internal/agent/tools"
	"leather/internal/base/proc"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
)

// scratchLifetime is how long a work directory's /tmp, or what a killed leather had staged, outlasts its last use.
const scratchLifetime = 7 * 24 * time.Hour

func scratchDir(s Settings) string { return filepath.Join(resolved(s.StateDir), "sandbox") }

// CheckSandbox returns why programs cannot be confined on this machine, or nil. It leaves no state directory behind.
func CheckSandbox(stateDir string, network bool) error {
	parent := stateDir
	for !exists(parent) {
		parent = filepath.Dir(parent)
	}
	dir, err := os.MkdirTemp(parent, ".leather-")
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	return sandbox.Check(sandbox.Policy{Write: []string{resolved(dir)}, Network: network}, resolved(parent))
}

// unconfined reports whether the user has lifted the sandbox.
func unconfined(w tools.Workspace) bool { return w.Yolo || w.Sandbox.Disabled() }

// writable returns the work directory and what the agent's sandbox adds to it.
func writable(w tools.Workspace) []string {
	return outermost(append(grantedPaths(w, w.Sandbox.Write), resolved(w.Dir)))
}

// sandboxRisk returns why a workspace's programs would run with no sandbox, or "". Only a success is remembered.
func (pt *programTools) sandboxRisk(w tools.Workspace) string {
	if unconfined(w) || !isDir(w.Dir) {
		return ""
	}
	policy := sandbox.Policy{Network: w.Sandbox.Network}
	policy.Write = slices.DeleteFunc(writable(w), func(path string) bool { return !exists(path) })
	key := fmt.Sprint(policy)
	if _, ok := pt.enforceable.Load(key); ok {
		return ""
	}
	if err := pt.checkSandbox(policy, scratchDir(pt.settings())); err != nil {
		return fmt.Sprintf("there is no sandbox here: %v; sandbox: {enabled: false} in the Agent would allow it", err)
	}
	pt.enforceable.Store(key, true)
	return ""
}

// confinement is the sandbox of one call, and the check on what comes out of it.
type confinement struct {
	box        *sandbox.Box
	protection *protection
	git        *gitView
}

// confine puts cmd in the run's sandbox, in which it may also read the directories in read.
func (pt *programTools) confine(ctx context.Context, cmd *proc.Command, read []string) (*confinement, error) {
	w := tools.WorkspaceOf(ctx)
	settings := pt.settings()
	protection, err := pt.guard.protection(ctx)
	if err != nil {
		return nil, err
	}
	protection.secrets.openSettings(read...)
	policy, granted, err := filePolicy(w, protection.secrets, read)
	if err != nil {
		return nil, err
	}
	git := hideSecrets(&policy, granted, protection.secrets)
	policy.Temp, err = tempDir(settings, w)
	if err != nil {
		return nil, err
	}
	policy.Network = w.Sandbox.Network
	if policy.Network {
		policy.ClosedPorts, err = ownPorts(settings.Guarded)
		if err != nil {
			return nil, err
		}
	}
	box, err := sandbox.Confine(cmd, policy, scratchDir(settings))
	return &confinement{box, protection, git}, err
}

// filePolicy returns what a program sees, and which of the paths that it reads are not the system's or a toolchain's.
func filePolicy(w tools.Workspace, secrets *secrets, read []string) (policy sandbox.Policy, granted []string, err error) {
	policy = sandbox.Policy{Links: map[string]string{}}
	for _, path := range writable(w) {
		if secrets.isOwn(path) && path != secrets.workDir {
			continue
		}
		if !exists(path) {
			if err := os.MkdirAll(path, 0o777); err != nil {
				return policy, nil, fmt.Errorf("sandbox.write: %w", err)
			}
		}
		policy.Write = append(policy.Write, path)
	}
	// reach returns what a path leads to, and keeps the links on the way. A link that the agent can change leads nowhere.
	reach := func(path string) []string {
		target, links := resolve(path)
		if !exists(target) || slices.ContainsFunc(links, func(link string) bool { return belowAny(policy.Write, link) }) {
			return nil
		}
		for _, link := range links {
			policy.Links[link] = resolved(link)
		}
		return []string{target}
	}
	reach(w.Dir)
	var system []string
	for _, entry := range slices.Concat(w.Sandbox.Read, w.Sandbox.Write) {
		granted = append(granted, reach(secret.Path(w.Dir, entry))...)
	}
	granted = slices.DeleteFunc(granted, secrets.isOwn)
	for _, dir := range read {
		granted = append(granted, reach(dir)...)
	}
	for _, path := range toolchainPaths() {
		system = append(system, reach(path)...)
	}
	system = slices.DeleteFunc(system, secrets.isOwn)
	policy.Read = slices.DeleteFunc(outermost(slices.Concat(granted, system)), func(path string) bool {
		return belowAny(policy.Write, path)
	})
	return policy, granted, nil
}

// hideSecrets adds to a policy what must be hidden in the directories that it shows.
func hideSecrets(policy *sandbox.Policy, granted []string, secrets *secrets) *gitView {
	private := slices.DeleteFunc(privateSystemFiles(), func(path string) bool { return anyBelow(path, granted) })
	hidden, gitSettings := secrets.search(slices.Concat(policy.Write, granted))
	policy.Hidden = slices.Compact(slices.Sorted(slices.Values(slices.Concat(hidden, private))))
	git := newGitView(slices.Concat(policy.Write, policy.Read), policy.Hidden, gitSettings)
	policy.Substitutes = git.substitutes
	return git
}

// tempDir returns the /tmp that the programs of one work directory share. It removes those that have long been idle.
func tempDir(s Settings, w tools.Workspace) (string, error) {
	sum := sha256.Sum256([]byte(w.Dir))
	dir := filepath.Join(scratchDir(s), fmt.Sprintf("tmp-%x", sum[:8]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// A program may have changed its mode.
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	now := time.Now()
	if err := os.Chtimes(dir, now, now); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(scratchDir(s))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && now.Sub(info.ModTime()) > scratchLifetime {
			_ = sandbox.RemoveAll(filepath.Join(scratchDir(s), e.Name())) // The next call tries again.
		}
	}
	return dir, err
}

// ownPorts returns the ports on which a leather of this user listens, those that the settings give one, and its database's.
func ownPorts(g Guarded) ([]int, error) {
	ports, err := sandbox.ListeningPorts("leather")
	if err != nil {
		return nil, fmt.Errorf("find leather's ports: %w", err)
	}
	for _, address := range g.Addresses {
		_, digits, _ := net.SplitHostPort(address) // One that is unset has no port.
		if port, err := strconv.Atoi(digits); err == nil {
			ports = append(ports, port)
		}
	}
	if g.Database == "" {
		return ports, nil
	}
	if database, err := pgconn.ParseConfig(g.Database); err == nil {
		ports = append(ports, int(database.Port))
	}
	return ports, nil
}
