package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"leather/internal/base/proc"
	"leather/internal/base/textx"
)

// settings override the user's, so that git runs no hook, leaves no process behind, and writes files as they were committed.
var settings = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.autoDetach=false",
	"-c", "maintenance.autoDetach=false",
	"-c", "core.autocrlf=false", "-c", "core.symlinks=true", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false",
	"-c", "submodule.recurse=false",
}

// repositoryVariable matches the variables that would point git at another repository, as they do inside a git hook.
var repositoryVariable = regexp.MustCompile(
	`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)=`)

// run runs git on the cache, and returns what it printed. A tree, unless "", is the directory that it works in.
func (r Repo) run(ctx context.Context, tree string, args ...string) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := proc.Command{Path: "git", Args: slices.Concat(settings, args)}
	cmd.Dir = r.dir
	cmd.Env = append(r.environment(), "GIT_DIR="+r.cache(), "LC_ALL=C",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	if tree != "" {
		cmd.Dir = tree
		cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+tree, "GIT_INDEX_FILE="+indexOf(tree))
	}
	// In a session of its own, ssh has no terminal to ask on, and ends together with git.
	// The next server clears git's locks, so a git must not outlive this one.
	cmd.Isolation = proc.OwnSession
	cmd.TermGrace = 2 * time.Second
	stdout := proc.Buffer{Limit: maxListingMiB << 20, Full: func() { stop(errLongListing) }}
	stderr := proc.Buffer{Limit: 64 << 10}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.OutputGrace = 2 * time.Second // a shared ssh connection may keep the pipes open
	err := proc.Run(ctx, cmd)
	switch {
	case errors.Is(context.Cause(ctx), errLongListing):
		return "", errLongListing
	case err == nil:
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, proc.ErrNotFound):
		return "", errors.New("git is not installed, or not on the server's PATH")
	case stderr.String() == "":
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return "", errors.New(errorLine(stderr.String()))
}

var (
	userInfo = regexp.MustCompile(`://[^/\s]*@`)
	// noise includes a time, which would make the same failure a new status at each try.
	noise = regexp.MustCompile(`fatal: | after \d+ ms|[\x00-\x08\x0e-\x1f\x7f]`)
)

// errorLine returns what git said as one short line, without the credentials that the user's own settings may put in a URL.
func errorLine(stderr string) string {
	const enough = 600
	text := strings.Join(strings.Fields(noise.ReplaceAllString(userInfo.ReplaceAllString(stderr, "://"), "")), " ")
	return textx.Head(text, enough)
}

// lock waits until no other goroutine or process holds the named lock.
func (r Repo) lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		unlock, err = tryLock(filepath.Join(r.dir, name+".lock"))
		if unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryLock returns nil if another holds the lock, or [Repo.Remove] has just taken its file away.
func tryLock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		held, _ := f.Stat()
		if named, _ := os.Stat(path); os.SameFile(held, named) {
			return func() { _ = f.Close() }, nil
		}
	} else if errors.Is(err, syscall.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, f.Close())
}
