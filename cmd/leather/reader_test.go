package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	// step is a block of commands, and perhaps what they show.
	step = regexp.MustCompile("(?ms)^```sh\n(.*?)\n```$(?:\n\n```text\n(.*?)\n```$)?")
	// missedBlock opens a block of commands that step would pass over.
	missedBlock = regexp.MustCompile("(?m)^(```(bash|zsh|shell|console)|[ \t]+```sh)$")
	// serving is the commands up to one that starts a server in the background.
	serving = regexp.MustCompile(`(?s)^(.*?leather serve[^\n]* &)(?:\n|$)`)
	// lastCommand is the last line, with those that a backslash joins to it.
	lastCommand = regexp.MustCompile(`(?:.*\\\n)*.*$`)
	// varying is an age or a hash.
	varying = regexp.MustCompile(`^(\d+s|[0-9a-f]{12})$`)
)

// shown makes a pattern of a page's sample output, in which … stands for anything.
func shown(sample string) *regexp.Regexp {
	words := strings.Fields(strings.ReplaceAll(sample, "…", " … "))
	for i, word := range words {
		switch {
		case word == "…":
			words[i] = `(?s:.*)`
		case varying.MatchString(word):
			words[i] = `\S+`
		default:
			words[i] = regexp.QuoteMeta(word)
		}
	}
	return regexp.MustCompile(strings.Join(words, `\s*`))
}

// reader follows a page of the manual in one shell, with an empty home. The shell has no job control, so a page
// stops its server with kill $!.
type reader struct {
	t *testing.T
	// repeats says that a step's last command is run until it shows the sample, as by a person who looks again.
	repeats  bool
	keyboard io.Writer
	// ended gets a byte from the shell at the end of each command.
	ended *os.File
	// screen is the file to which the shell and all that it starts write.
	screen string
}

// newReader opens a shell in dir. All that it starts ends with the test.
func newReader(t *testing.T, dir string) *reader {
	t.Helper()
	home := t.TempDir()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	must(t, err)
	defer screen.Close()
	ended, tell, err := os.Pipe()
	must(t, err)
	defer tell.Close()

	sh := exec.Command("sh", "-e")
	sh.Dir, sh.Stdout, sh.Stderr, sh.ExtraFiles = dir, screen, screen, []*os.File{tell}
	sh.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	sh.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	keyboard, err := sh.StdinPipe()
	must(t, err)
	must(t, sh.Start())

	r := &reader{t: t, keyboard: keyboard, ended: ended, screen: screen.Name()}
	t.Cleanup(func() {
		_ = syscall.Kill(-sh.Process.Pid, syscall.SIGKILL) // A failed command has ended the shell already.
		_ = sh.Wait()
		ended.Close()
		if all := r.printed(); t.Failed() || strings.Contains(all, "DATA RACE") {
			t.Errorf("the terminal:\n%s", all)
		}
		// What a killed server had started may still be writing.
		poll(func() bool { return os.RemoveAll(dir) == nil && os.RemoveAll(home) == nil })
	})
	return r
}

func (r *reader) printed() string {
	all, err := os.ReadFile(r.screen)
	must(r.t, err)
	return string(all)
}

// enter types commands, which must succeed, and returns what was printed meanwhile.
func (r *reader) enter(commands string) string {
	r.t.Helper()
	before := len(r.printed())
	_, err := fmt.Fprintf(r.keyboard, "{\n:\n%s\n} </dev/null 3>&-\necho >&3\n", commands)
	must(r.t, err)
	must(r.t, r.ended.SetReadDeadline(time.Now().Add(2*patience)))
	if _, err := r.ended.Read(make([]byte, 1)); err != nil {
		r.t.Fatalf("one of these commands failed, or never ended (%v):\n%s", err, commands)
	}
	return r.printed()[before:]
}

// startServers enters commands as far as the last one that starts a server, and returns the rest.
func (r *reader) startServers(commands string) string {
	r.t.Helper()
	for m := serving.FindStringSubmatch(commands); m != nil; m = serving.FindStringSubmatch(commands) {
		before := len(r.printed())
		r.enter(m[1])
		// A person takes longer over the next command than a server needs to start. The banner shows at any log level.
		if !poll(func() bool { return strings.Contains(r.printed()[before:], "loaded:") }) {
			r.t.Fatalf("no server started:\n%s", m[1])
		}
		commands = commands[len(m[0]):]
	}
	return commands
}

// takeStep enters a block of commands, and checks that they show the sample.
func (r *reader) takeStep(commands, sample string) {
	r.t.Helper()
	commands = r.startServers(commands)
	want, out := shown(sample), ""
	if r.repeats && sample != "" {
		last := lastCommand.FindString(commands)
		earlier := r.enter(strings.TrimSuffix(commands, last))
		poll(func() bool {
			out = earlier + r.enter("set +e\n"+last+"\nset -e")
			return want.MatchString(out)
		})
	} else {
		out = r.enter(commands)
	}
	if !want.MatchString(out) {
		r.t.Fatalf("%s\nshould show:\n%s\nIt shows:\n%s", commands, sample, out)
	}
}

// follow takes each step of a page. A step is an sh block, and a text block right below it is its sample output.
func (r *reader) follow(page string) {
	r.t.Helper()
	if fence := missedBlock.FindString(page); fence != "" {
		r.t.Fatalf("a block that opens with %q would not be run", fence)
	}
	checked := false
	for _, m := range step.FindAllStringSubmatch(page, -1) {
		r.takeStep(m[1], m[2])
		checked = checked || m[2] != ""
	}
	if !checked {
		r.t.Error("the page shows no output to check")
	}
}
