package builtin

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"leather/api"
)

// git runs a command line outside the sandbox.
func (r *rig) git(line string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = r.space.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func newRepositoryRig(t *testing.T, initFlags string) *rig {
	r := newSandboxRig(t)
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	t.Setenv("HOME", t.TempDir())
	r.save(os.Getenv("HOME")+"/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
	r.save("src/a.txt", "1\n")
	r.save(".env.test", "A=hunter2\n")
	r.git("git init -qb main " + initFlags + "; git add -A; git commit -qm first")
	return r
}

func (r *rig) succeeds(command string) {
	r.t.Helper()
	if got := r.sh("set -e; " + command); !strings.HasPrefix(got, "exit code 0") || strings.Contains(got, "[sandbox") {
		r.t.Errorf("%s: %s", command, got)
	}
}

func TestSandboxLetsGitWorkBesideTrackedSecrets(t *testing.T) {
	for name, format := range map[string]struct{ flags, setup string }{
		"plain":    {"", "true"},
		"sha256":   {"--object-format=sha256", "true"},
		"version4": {"", "git config index.threads 2; git update-index --index-version 4"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepositoryRig(t, format.flags)
			r.declare(&api.Model{Header: api.NewHeader(api.KindModel, "m"), Spec: api.ModelSpec{APIKey: api.Secret{File: "conf/key"}}})
			r.save("conf/key", "hunter2")
			r.save("own-choice", "")
			r.git("git add -A; git commit -qm key; git update-index --skip-worktree own-choice; " + format.setup)
			r.save(".env.test", "A=uncommitted\n")

			index := r.content(".git/index")
			r.same("exit code 0", r.sh("git status --short"))
			r.same(index, r.content(".git/index"))
			for _, command := range []string{
				"git diff --exit-code",
				"echo 2 >src/a.txt; git commit -qam second",
				"echo b >b.txt; git add -A; git commit -qm third",
				"echo 3 >src/a.txt; git stash -qu; git stash pop -q; git reset -q --hard",
				"git checkout -qb topic HEAD~; echo c >c.txt; git add .; git commit -qm c; git rebase -q main",
				"git checkout -q main; git merge -q topic; git clean -fdq",
			} {
				r.succeeds(command)
			}
			r.lacks("uncommitted", r.sh("cat .env.test; git diff; git log -p --all"))
			r.lacks("hunter2", r.sh("cat conf/key"))
			r.same(" M .env.test\n", r.git("git fsck --no-dangling; git status --short"))
			r.same("H .env.test\nH b.txt\nH c.txt\nH conf/key\nS own-choice\nH src/a.txt\n", r.git("git ls-files -v"))
			r.same("A=uncommitted\n", r.content(".env.test"))

			r.space.Dir = r.path("src")
			r.space.Sandbox.Read = []string{".."}
			r.same("exit code 0", r.sh("git status --short; git diff"))
		})
	}
}

func TestSandboxRefusesACheckoutThatChangesATrackedSecret(t *testing.T) {
	r := newRepositoryRig(t, "")
	r.git("git checkout -qb other; echo B=2 >>.env.test; git commit -qam other; git checkout -q main")
	r.holds("[sandbox: .env.test: it may hold secrets", r.sh("git checkout -q other"))
	r.same("## main\n", r.git("git status --short --branch"))
}

func TestSandboxKeepsNoCommitOfARefusedChange(t *testing.T) {
	r := newRepositoryRig(t, "")
	r.save("own.yaml", manifest)
	r.git("git add -A; git commit -qm own; git checkout -qb other; echo '#' >>own.yaml; git commit -qam other; git checkout -q main")
	const state = "git log --all --format=%H%d; git status --short; git count-objects"
	before := r.git(state)
	for _, command := range []string{"cp own.yaml wide.yaml && git add -A && git commit -qm wide", "git checkout -q other"} {
		r.holds("none of its changes were kept", r.sh(command))
		r.same(before, r.git(state))
	}
}

func TestSandboxMakesWorktreesAndSaysHowToMoveAndClone(t *testing.T) {
	r := newRepositoryRig(t, "")
	r.holds("needs approval", r.sh("mkdir .husky; echo true >.husky/pre-commit"))
	r.save(".husky/pre-commit", "true\n")
	r.git("git add -A; git commit -qm hook")
	r.succeeds("git worktree add -q wt")
	r.succeeds("cd wt; echo 2 >src/a.txt; git commit -qam second")
	r.same("second\n", r.git("git -C wt status --short; git log -1 --format=%s wt --"))
	r.holds("needs approval", r.sh("echo gitdir: ../elsewhere >wt/.git"))
	r.holds("needs approval", r.sh("echo ../../../elsewhere >.git/worktrees/wt/commondir"))
	r.succeeds("git worktree add -q plain $(git commit-tree -m empty $(git mktree </dev/null))")
	r.succeeds("git worktree remove plain")

	r.holds("use git clone --no-hardlinks", r.sh("git clone -q . copy"))
	r.succeeds("git clone -q --no-hardlinks . copy")
	r.same("", r.git("git -C copy status --short"))
	r.holds("use mv", r.sh("git mv src lib"))
	r.succeeds("mv src lib; git add -A src lib")
	r.holds("R  src/a.txt -> lib/a.txt", r.git("git status --short"))
}

func TestSandboxHidesCredentialsInGitSettings(t *testing.T) {
	r := newRepositoryRig(t, "")
	const address = "https://me:hunter3@example.invalid/a.git"
	r.git("git remote add origin " + address + "; git config http.extraHeader 'Authorization: Basic hunter3'")
	r.git("git config --global url.https://hunter3@example.invalid/.insteadOf short:")
	r.refuses("sandbox.read", "read_file", args{"path": ".git/config"})
	got := r.sh("git remote -v; cat .git/config ~/.gitconfig")
	r.lacks("hunter3", got)
	r.holds("sandbox.read", got)

	r.succeeds("git remote rename origin up; git config user.name B")
	r.same(address+"\nAuthorization: Basic hunter3\nB\n",
		r.git("git remote get-url up; git config http.extraHeader; git config user.name"))
	r.space.Sandbox.Read = []string{".git/config"}
	r.holds(address, r.sh("git remote -v"))
}
