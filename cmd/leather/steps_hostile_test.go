package main

import (
	"encoding/csv"
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"leather/internal/dev/modeltest"
)

var hostilePieces = []string{
	`"`, `'`, "`touch pwned`", "\n", "\r\n", "$(touch pwned)", "; touch pwned;", "../", "/", `\`, "{{env:API_TOKEN}}",
	"{{input.id}}", "}}", "${HOME}", "%2F", "&x=1", "?", "#", "@other.example", " ", "\t", "=1+1",
	",", "*", "é", "EOF\n", "X-Added: 1", "~", "-dlq",
}

// hostileTexts are seeded. Each starts with a dash or a letter and ends with a letter, so no step has a reason to refuse it.
func hostileTexts(n int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, n)
	for i := range texts {
		texts[i] = []string{"a", "-"}[i%2] + hostilePieces[i%len(hostilePieces)]
		for range random.IntN(4) {
			texts[i] += "b" + hostilePieces[random.IntN(len(hostilePieces))]
		}
		texts[i] += string(rune('A' + i%26))
	}
	return texts
}

func TestHostileTextStaysDataInEveryStepAndOutput(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newService(t, sayOK)
	w.env = append(w.env, "API_TOKEN=s3cret-value")
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: r.Messages[0].Content}
	})
	request := func(path string) string {
		return `url: "` + site.url + `/` + path + `/{{input.id}}/{{input.t}}?q={{input.t}}", query: {p: "{{input.t}}"}, ` +
			`headers: {X-Text: "{{input.t}}", X-Key: "{{env:API_TOKEN}}"}, body: {t: "<{{input.t}}>"}`
	}
	w.declare("Agent b {systemPrompt: '<{{input.t}}>'}", "Notifier n {type: webhook, url: '"+site.url+"/notify'}",
		`Skill s {tools: [{name: echo, http: {method: POST, url: "`+site.url+`/tool", body: {t: "{{t}}"}}, parameters: {}}]}`,
		`Curing c
  queue: q
  steps:
  - {name: list, run: [printf, --, "<%s>", "{{input.t}}"]}
  - name: script
    run: |
      printf '<%s>' {{input.t}} "{{input.t}}" '{{input.t}}'
      cat <<EOF
      <{{input.t}}>
      EOF
  - {name: stdin, run: [cat], input: '{"t": "<{{input.t}}>"}'}
  - {name: prompt, agent: b}
  - {tool: echo, args: {t: "{{input.t}}"}}
  - {http: {`+request("step")+`}}
  - {set: {t: input.t, list: steps.list, script: steps.script, stdin: steps.stdin.t, prompt: steps.prompt}}
  output:
  - {type: http, `+request("output")+`}
  - {type: notify, backend: n, text: "{{input.id}}<{{input.t}}>"}
  - {type: file, path: "out/{{input.t}}", text: "{{input.t}}"}
  - {type: file, path: rows.csv, append: true, text: "{{input.id}},x{{input.t}}"}
  - {type: queue, queue: "next/{{input.t}}", vars: {t: "{{input.t}}"}}`,
		`Curing next {queuePrefix: next, steps: [{set: {t: vars.t}}]}`)
	w.serve("-f", "ws")
	texts := hostileTexts(len(hostilePieces))
	for i, text := range texts {
		item, _ := json.Marshal(map[string]any{"id": i, "t": text})
		w.ingest("c", string(item))
	}

	seen := map[string]bool{}
	for _, answer := range w.answersOf("c", len(texts)) {
		got := decodeFields(t, answer)
		text, framed := got["t"], "<"+got["t"]+">"
		seen[text] = true
		wantEqual(t, got, map[string]string{
			"t": text, "list": framed, "script": strings.Repeat(framed, 4), "stdin": framed, "prompt": framed,
		})
	}
	for _, answer := range w.answersOf("next", len(texts)) {
		delete(seen, decodeFields(t, answer)["t"])
	}
	wantEqual(t, seen, map[string]bool{})
	for _, prefix := range []string{"/step/", "/output/"} {
		for i, call := range site.await(w, prefix, len(texts)) {
			wantIntactRequest(t, call, texts[i])
		}
	}
	for i, call := range site.await(w, "/notify", len(texts)) {
		wantParts(t, decodeFields(t, call.body)["text"], "<"+texts[i]+">")
	}
	for i, call := range site.calls("/tool") {
		wantEqual(t, decodeFields(t, call.body)["t"], texts[i])
	}
	wantIntactFiles(w, texts)
}

// decodeFields returns the fields of a JSON object that are strings.
func decodeFields(t *testing.T, object string) map[string]string {
	t.Helper()
	var all map[string]any
	must(t, json.Unmarshal([]byte(object), &all))
	fields := map[string]string{}
	for name, value := range all {
		if text, ok := value.(string); ok {
			fields[name] = text
		}
	}
	return fields
}

func wantIntactRequest(t *testing.T, call serviceCall, text string) {
	t.Helper()
	target, err := url.ParseRequestURI(call.target)
	must(t, err)
	wantEqual(t, strings.SplitN(target.Path, "/", 4)[3], text)
	wantEqual(t, target.Query(), url.Values{"q": {text}, "p": {text}})
	wantEqual(t, decodeFields(t, call.body)["t"], "<"+text+">")
	wantEqual(t, strings.Fields(call.header.Get("X-Text")), strings.Fields(text))
	wantEqual(t, call.header.Get("X-Added"), "")
}

func wantIntactFiles(w *workspace, texts []string) {
	var rows [][]string
	w.eventually("every file and row", func() bool {
		files, _ := os.ReadDir(w.path("ws/out"))
		rows, _ = csv.NewReader(strings.NewReader(w.textOf("ws/rows.csv"))).ReadAll()
		return len(files) == len(texts) && len(rows) == len(texts)
	})
	for i, row := range rows {
		wantEqual(w.t.(*testing.T), row[1], "x"+strings.ReplaceAll(texts[i], "\r\n", "\n"))
	}
	must(w.t, filepath.WalkDir(w.path("ws"), func(path string, entry fs.DirEntry, err error) error {
		inOut := filepath.Dir(path) == w.path("ws/out")
		if inOut && entry.IsDir() || !inOut && !slices.Contains([]string{"ws", "out", "all.yaml", "rows.csv"}, entry.Name()) {
			w.t.Errorf("%s was made", path)
		}
		return err
	}))
}
