package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var (
	// step is a block of commands, and perhaps what the last of them shows.
	step = regexp.MustCompile("(?ms)^```sh\n(.*?)\n```$(?:\n\n```text\n(.*?)\n```$)?")
	// varying is an age or a hash.
	varying = regexp.MustCompile(`^(\d+s|[0-9a-f]{12})$`)
)

// shown makes a pattern of a page's sample output, in which … stands for anything.
func shown(sample string) *regexp.Regexp {
	words := strings.Fields(sample)
	for i, word := range words {
		switch {
		case word == "…":
			words[i] = `.*`
		case varying.MatchString(word):
			words[i] = `\S+`
		default:
			words[i] = regexp.QuoteMeta(word)
		}
	}
	return regexp.MustCompile(strings.Join(words, `\s*`))
}

// shell runs commands as the next ones that a user types: a cd and an export last.
func (w *workspace) shell(commands string) (string, error) {
	w.t.Helper()
	const mark = "\nThe environment:\n"
	sh := exec.Command("sh", "-ec", commands+"\nprintf '"+mark+"'; pwd; env")
	sh.Dir, sh.Env = w.dir, w.env
	out, err := sh.CombinedOutput()
	printed, after, ended := strings.Cut(string(out), mark)
	if lines := strings.Split(strings.TrimSpace(after), "\n"); ended {
		w.dir, w.env = lines[0], lines[1:]
	}
	return printed, err
}

// takeStep does one step of a page. A last line that ends in & is a server, and one with a sample is run until it shows that.
func (w *workspace) takeStep(commands, sample string) {
	w.t.Helper()
	last := commands[strings.LastIndex(commands, "\n")+1:]
	server, background := strings.CutSuffix(last, " &")
	if background || sample != "" {
		commands = strings.TrimSuffix(commands, last)
	}
	out, err := w.shell(commands)
	switch {
	case err != nil:
		w.t.Fatalf("%s\n%v\n%s", commands, err, out)
	case background:
		// A reader takes longer over the next step than a server needs to start. The banner shows at any log level.
		p := w.spawn(strings.Fields(server)[1:]...)
		w.eventually("the server's banner", func() bool { return strings.Contains(p.log(), "loaded:") })
	case sample != "" && !poll(func() bool { out, _ = w.shell(last); return shown(sample).MatchString(out) }):
		w.t.Fatalf("%s never showed:\n%s\nIt shows:\n%s", last, sample, out)
	}
}

func TestTheWalkthroughsWorkInAnEmptyHome(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../" + page)
			if err != nil {
				t.Fatal(err)
			}
			w := &workspace{t: t, dir: t.TempDir()}
			w.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
			if err := os.CopyFS(w.path("examples"), os.DirFS("../../examples")); err != nil {
				t.Fatal(err)
			}
			samples := 0
			for _, m := range step.FindAllStringSubmatch(string(text), -1) {
				if !strings.HasPrefix(m[1], "make ") {
					w.takeStep(m[1], m[2])
					samples += min(len(m[2]), 1)
				}
			}
			if samples == 0 {
				t.Error("the page shows no output to check")
			}
		})
	}
}
