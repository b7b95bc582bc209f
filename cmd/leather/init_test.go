package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// newcomer is a workspace whose settings name no model.
func newcomer(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.env = slices.DeleteFunc(w.env, func(pair string) bool {
		return strings.HasPrefix(pair, "LEATHER_LLM_ENDPOINT=") || strings.HasPrefix(pair, "LEATHER_MODEL=")
	})
	return w
}

// listingServer stands before the workspace's model and lists these ids. Unless key is empty, it wants that key.
func (w *workspace) listingServer(key string, ids ...string) string {
	target, err := url.Parse(w.model.URL)
	must(w.t, err)
	var entries []string
	for _, id := range ids {
		entries = append(entries, fmt.Sprintf(`{"id": %q}`, id))
	}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch {
		case key != "" && r.Header.Get("Authorization") != "Bearer "+key:
			http.Error(rw, "wrong key", http.StatusUnauthorized)
		case r.URL.Path == "/v1/models":
			fmt.Fprintf(rw, `{"object": "list", "data": [%s]}`, strings.Join(entries, ","))
		default:
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(rw, r)
		}
	}))
	w.t.Cleanup(server.Close)
	return server.URL
}

// wantAnswerFrom puts a note through the starter in dir, which must ask the model of that id.
func (w *workspace) wantAnswerFrom(id, dir string) {
	w.t.Helper()
	w.pipe("A note.", "run", "-f", dir, "curing/triage")
	if got := w.newestRequest().Model; got != id {
		w.t.Errorf("the model %q was asked, want %q", got, id)
	}
}

func TestInitOffersTheModelsThatItFinds(t *testing.T) {
	t.Parallel()
	w := newcomer(t)
	server := w.listingServer("", "small:1b", "nomic-embed-text", "large: #8b")
	w.env = append(w.env, "OLLAMA_HOST="+strings.TrimPrefix(server, "http://"))

	c := w.atTerminal("init", "first")
	c.press("", "1  small:1b at "+server, "2  large: #8b at "+server, "[1]: ")
	c.leave("\r")
	w.wantAnswerFrom("small:1b", "first")

	c = w.atTerminal("init", "second")
	c.press("", "[1]: ")
	c.press("3\r", `"3" is neither on offer nor an endpoint`, "[1]: ")
	c.leave("2\r")
	w.wantAnswerFrom("large: #8b", "second")

	c = w.atTerminal("init", "--template", "invoices")
	c.press("", "It must take pictures.", "[1]: ")
	c.leave("\r")

	for typed, dir := range map[string]string{"": "my-agents", "third": "third"} {
		c = w.atTerminal("init")
		c.press("", "[my-agents]: ")
		c.press(typed+"\r", "[1]: ")
		c.leave("\r")
		w.wantAnswerFrom("small:1b", dir)
	}

	c = w.atTerminal("init", "none")
	c.press("", "[1]: ")
	c.leave("0\r")
	wantParts(t, w.pipe("A note.", "run", "-f", "none", "curing/triage"), "This is the echo provider")

	for _, key := range []string{"\x03", "\x04"} {
		c = w.atTerminal("init", "never")
		c.press("", "[1]: ")
		c.press(key, "nothing was written")
		if _, err := os.Stat(w.path("never")); c.wait() == 0 || err == nil {
			t.Errorf("after %q the exit code is %d, and looking for the directory gives %v", key, c.wait(), err)
		}
	}
}

func TestInitAsksForAnEndpointIfItFindsNoModel(t *testing.T) {
	t.Parallel()
	w := newcomer(t)
	empty := w.listingServer("")

	c := w.atTerminal("init", "typed", "--search", empty)
	c.press("", "No model was found", "ollama pull", "Enter for a stand-in: ")
	c.press(strings.Replace(empty, "//", "//jo:hunter2@", 1)+"\r", "would put a secret in the workspace", "stand-in: ")
	c.press(w.listingServer("", "far")+"/v1\r", "1  far at ", "[1]: ")
	c.leave("\r")
	w.wantAnswerFrom("far", "typed")

	c = w.atTerminal("init", "locked", "--search", empty)
	c.press("", "stand-in: ")
	c.press(w.listingServer("open-sesame", "hosted")+"\r", "LEATHER_LLM_API_KEY", "go back: ")
	c.press("hosted\r", "[1]: ")
	c.leave("\r")
	w.env = append(w.env, "LEATHER_LLM_API_KEY=open-sesame")
	w.wantAnswerFrom("hosted", "locked")
}

func TestTheStartersReadmeWorks(t *testing.T) {
	t.Parallel()
	r := newReader(t, t.TempDir())
	r.repeats = true
	r.enter("leather init written && mv written moved && cd moved")
	r.follow(r.enter("cat README.md"))
}

// filesIn returns the paths of the files below a directory.
func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestEveryExampleIsATemplate(t *testing.T) {
	t.Parallel()
	examples, err := os.ReadDir("../../examples")
	must(t, err)
	for _, example := range examples {
		if !example.IsDir() {
			continue
		}
		name := example.Name()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newcomer(t)
			w.run("init", "--template", name, "--llm-endpoint", w.model.URL, "--model", "chosen")

			written := filesIn(t, w.path(name))
			missing := slices.DeleteFunc(filesIn(t, filepath.Join("../../examples", name)), func(file string) bool {
				private := strings.Contains("/"+file, "/.state/") || filepath.Base(file) == ".env"
				return private || file == "make-samples.sh" || slices.Contains(written, file)
			})
			if diff := cmp.Diff([]string{}, missing); diff != "" {
				t.Errorf("files that the template lacks:\n%s", diff)
			}

			model := slices.IndexFunc(written, func(file string) bool { return filepath.Base(file) == "model.yaml" })
			w.run("apply", "-f", filepath.Join(name, written[model]))
			wantParts(t, w.run("get", "models", "-o", "json"), `"openai"`, `"chosen"`, w.model.URL)
		})
	}
}

func TestMakeRun(t *testing.T) {
	t.Parallel()
	makeRun := func(w *workspace) (string, error) {
		script := exec.Command("sh", "../../examples/first-run.sh")
		script.Env = w.env
		out, err := script.CombinedOutput()
		if _, err := os.Stat(w.path("state")); err == nil {
			w.t.Error("the user's store was opened")
		}
		return string(out), err
	}
	const standIn, advice, answer = "This is the echo provider", "ollama pull", "You sort the notes that reach a software team.|"
	for _, test := range []struct {
		name string
		// named is where the model is named, if anywhere.
		named       string
		down, fails bool
		want        []string
	}{
		{name: "with no model", want: []string{standIn, advice}},
		{name: "with one in the environment", named: "environment", want: []string{"The model is test", answer}},
		{name: "with one in the config file", named: "config", want: []string{"The model is test", answer}},
		{name: "with the environment's missing", named: "environment", down: true, fails: true, want: []string{"404"}},
		{name: "with the config file's missing", named: "config", down: true, want: []string{"404", standIn, advice}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newcomer(t)
			switch test.named {
			case "environment":
				w.env = append(w.env, "LEATHER_LLM_ENDPOINT="+w.model.URL, "LEATHER_MODEL=test")
			case "config":
				w.write("home/.leather/config.yaml", "model: test\nllm_endpoint: "+w.model.URL+"\n")
			}
			if test.down {
				w.model.SetDown(http.StatusNotFound)
			}
			out, err := makeRun(w)
			if (err != nil) != test.fails {
				t.Errorf("it ended with %v:\n%s", err, out)
			}
			wantParts(t, out, test.want...)
		})
	}
}

func TestTheReadmeShowsTheCuringThatItRuns(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	_, manifest, _ := strings.Cut(string(readme), "```yaml\n")
	manifest, _, _ = strings.Cut(manifest, "```")

	shown, run := newcomer(t), newcomer(t)
	shown.pipe(manifest, "apply", "-f", "-")
	run.run("init", ".", "--template", "invoices")
	run.run("apply", "-f", ".")
	if diff := cmp.Diff(items[api.Curing](run, "curings")[0].Spec, items[api.Curing](shown, "curings")[0].Spec); diff != "" {
		t.Errorf("-example +README:\n%s", diff)
	}
}
