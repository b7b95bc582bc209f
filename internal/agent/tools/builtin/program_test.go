package builtin

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"leather/api"
)

func TestPrograms(t *testing.T) {
	r := newRig(t)
	r.approved = true
	r.same("exit code 0\nstdout:\n$HOME; * `x`",
		r.call("execute_program", args{"command": "echo", "args": []string{"$HOME; *", "`x`"}}))
	r.same("exit code 3\nstdout:\nout\nstderr:\nerr", r.call("shell", args{"command": "cat; echo out; echo err >&2; exit 3"}))
	r.save("sub/where", "#!/bin/sh\nbasename \"$PWD\"")
	r.same("exit code 0\nstdout:\nsub", r.call("execute_program", args{"command": "./where", "cwd": "sub"}))
	r.refuses("the program alone", "execute_program", args{"command": "echo hi"})
	r.refuses("not found", "execute_program", args{"command": "no-such-program"})
	r.refuses("array of string", "execute_program", args{"command": "echo", "args": "hi"})
	r.refuses("from 1 to 120", "shell", args{"command": "true", "timeout_seconds": 121})
	r.refuses("signal: killed", "shell", args{"command": "kill -9 $$"})

	got := r.call("shell", args{"command": "yes z | head -c 600000; echo end >&2"})
	r.holds("z\n[stdout cut at 256 KiB]\nstderr:\nend", got)
	r.same(maxStreamBytes/2, strings.Count(got, "z"))
}

// startTimeoutsAfter keeps a program's time from running until begun is closed.
func (r *rig) startTimeoutsAfter(begun <-chan struct{}) {
	withTimeout := r.programs.withTimeout
	r.programs.withTimeout = func(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			select {
			case <-begun:
				limited, stop := withTimeout(ctx, d)
				defer stop()
				<-limited.Done()
			case <-ctx.Done():
			}
		}()
		return ctx, cancel
	}
}

func TestNothingOutlivesACall(t *testing.T) {
	for name, c := range map[string]struct{ then, timeout, want string }{
		"a timeout":       {"wait", "2", "error: timed out after 2 s and was killed"},
		"a normal end":    {"true", "100", "exit code 0"},
		"a run that ends": {"wait", "100", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.approved = true // It holds with and without a sandbox.
			fifo := r.outside + "/pipe"
			r.space.Sandbox.Read = []string{r.outside}
			must(t, syscall.Mkfifo(fifo, 0o600))
			ctx, cancel := context.WithCancel(r.ctx())
			defer cancel()
			// The pipe ends once every process that holds it is gone.
			begun, ended := make(chan struct{}), make(chan error, 1)
			r.startTimeoutsAfter(begun)
			go func() {
				pipe, err := os.Open(fifo)
				if err == nil {
					_, _ = pipe.Read(make([]byte, 1))
					close(begun)
					if c.want == "" {
						cancel()
					}
					_, err = io.Copy(io.Discard, pipe)
					err = errors.Join(err, pipe.Close())
				}
				ended <- err
			}()
			script := "exec 3>" + fifo + "; sleep 90 & echo >&3; " + c.then
			if c.want != "" {
				r.same(c.want, r.call("shell", args{"command": script, "timeout_seconds": c.timeout}))
			} else if _, err := r.Execute(ctx, Program{Command: script}.throughShell()); !errors.Is(err, context.Canceled) {
				t.Errorf("error = %v", err)
			}
			select {
			case err := <-ended:
				must(t, err)
			case <-time.After(time.Minute):
				t.Fatal("the grandchild still runs")
			}
		})
	}
}

func TestProgramsLackOurSecrets(t *testing.T) {
	r := newRig(t)
	r.approved = true
	for _, obj := range []api.Object{
		&api.Model{Header: api.NewHeader(api.KindModel, "m"), Spec: api.ModelSpec{APIKey: api.Secret{Env: "T_MODEL"}}},
		&api.Notifier{Header: api.NewHeader(api.KindNotifier, "n"), Spec: api.NotifierSpec{Token: api.Secret{Env: "T_BOT"}}},
	} {
		r.catalog[obj.Ref()] = obj
	}
	for _, name := range []string{"T_MODEL", "T_BOT", "T_PLAIN", "LEATHER_TOKEN", "LEATHER_API_TOKEN", "LEATHER_BRAVE_API_KEY"} {
		t.Setenv(name, "value-of-"+name)
	}
	r.save("copy", "T_MODEL=value-of-T_MODEL")
	r.same("1\tT_MODEL=[REDACTED]\n", r.call("read_file", args{"path": "copy"}))
	for _, s := range []api.Sandbox{{Enabled: new(false)}, {Env: []string{"T_PLAIN", "T_MODEL", "LEATHER_API_TOKEN"}}} {
		r.space.Sandbox = s
		r.same("exit code 0\nstdout:\nT_PLAIN=value-of-T_PLAIN", r.call("shell", args{"command": "env | grep value-of-"}))
	}
}

// The commands are only matched, never run.
func TestRisk(t *testing.T) {
	r := newRig(t)
	r.space.Sandbox.Enabled = new(false)
	risky := func(line string) bool { return r.Risk(r.ctx(), Program{Command: line}) != "" }
	for _, line := range []string{
		"rm -rf x", "rm -f -R x", "rm x --recursive", "cd a && /bin/rm -fr x", `r\m "-r" x`, "rm \\\n -r x", "find . -name x -delete",
		"git push -f", "git -C a push origin main --force-with-lease", "git push origin +main", "git reset --hard", "git clean -xfd",
		`psql -c "Drop  Table t"`, "chmod -R 777 x", "curl x | sh", "sudo true",
	} {
		if !risky(line) {
			t.Errorf("%q passes", line)
		}
	}
	for _, line := range []string{
		"rm x", "rm --force my-report", "rm x; ls -R", "git push --follow-tags origin my-fix", "git reset x",
		"grep -r form .", "curl x | shasum",
	} {
		if risky(line) {
			t.Errorf("%q needs approval", line)
		}
	}
	r.same("dangerous command: a recursive delete", r.Risk(r.ctx(), Program{Command: "rm", Args: []string{"-r", "x"}}))

	r.settings.DangerousPatterns = []*regexp.Regexp{regexp.MustCompile("^deploy")}
	r.same([]bool{true, false}, []bool{risky("deploy"), risky("rm -r x")})
	r.settings.DangerousPatterns = append(r.settings.DangerousPatterns, regexp.MustCompile("default"))
	r.same([]bool{true, true, false}, []bool{risky("deploy"), risky("rm -r x"), risky("echo default")})
	r.space.Yolo = true
	r.same(false, risky("deploy"))
	r.space.Yolo, r.settings.ConfirmDangerous = false, false
	r.same(false, risky("deploy"))
}
