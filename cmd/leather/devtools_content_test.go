//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// hostile is markup that would run, or load something from a server, if a page took it for its own.
func hostile(server string) string {
	return fmt.Sprintf(`<img id=planted src=%[1]s/tag onerror="document.title='ran'"><script id=planted>document.title='ran'</script>`+
		"\n\n![pixel](%[1]s/picture) [press](javascript:document.title='ran') [home](/ui/#token=x) [out](%[1]s/link)", server)
}

// staysInert fails if anything of [hostile] has become an element, a link that is not safe, or a request.
func (b *browser) staysInert(elsewhere *service) {
	b.t.Helper()
	const live = `[...document.querySelectorAll('#planted, .content a:not([href$="/link"], [href$="/picture"]), ` +
		`.content img:not([src^="data:"])')].map((e) => e.outerHTML).join()`
	if found := evaluate[string](b, live); found != "" || evaluate[string](b, `document.title`) == "ran" {
		b.t.Errorf("markup has come alive: %s", found)
	}
	if calls := elsewhere.calls(""); len(calls) > 0 || b.console() != "" {
		b.t.Errorf("the page has asked for %v, and logged:\n%s", calls, b.console())
	}
}

// has waits for the element that a selector finds to hold a text.
func (b *browser) has(selector, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))`,
		selector, text)
	if !poll(func() bool { return evaluate[bool](b, script) }) {
		b.t.Fatalf("%s never held %q; the page shows:\n%s\n%s", selector, text, b.text(), b.console())
	}
}

// enter presses Enter on the first button or summary within a selector whose text starts so.
func (b *browser) enter(within, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`{ const e = [...document.querySelectorAll(%q)].find((e) => e.textContent.startsWith(%q));
		e?.focus(); document.activeElement === e }`, within+" :is(button, summary)", text)
	b.eventually(text+" in "+within, func() bool { return evaluate[bool](b, script) })
	b.press("\r")
}

// showsPicture waits for a picture within a selector that the browser could decode.
func (b *browser) showsPicture(within string) {
	b.t.Helper()
	script := fmt.Sprintf(`document.querySelector(%q)?.naturalWidth > 0`, within+" img")
	b.eventually("a picture in "+within, func() bool { return evaluate[bool](b, script) })
}

type savedFile struct {
	Name    string
	Content []byte
}

// save presses a button, and returns the file that the page then hands to the browser.
func (b *browser) save(within, button string) savedFile {
	b.t.Helper()
	evaluate[bool](b, `window.saved = null;
		URL.createObjectURL = (blob) => (window.blob = blob, 'blob:');
		HTMLAnchorElement.prototype.click = async function () {
			saved = { Name: this.download, Content: btoa(String.fromCharCode(...new Uint8Array(await blob.arrayBuffer()).slice(-50000))) };
		}; true`)
	b.enter(within, button)
	b.eventually("a download", func() bool { return evaluate[bool](b, `!!saved`) })
	return evaluate[savedFile](b, `saved`)
}

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("..", "..", "internal", "agent", "document", "testdata", name))
	must(t, err)
	return string(data)
}

func TestDevToolsShowAnAnswerAsItIsMeant(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorkspace(t), newService(t, sayOK)
	answer := "# Stock\n\n| Item | Left |\n|---|--:|\n| Saddle soap | 3 |\n\n```sh\nmake order\n```\n\n" + hostile(elsewhere.url)
	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: answer} })
	w.declare("Curing c {queue: q, agent: a}")
	w.serve(append(withAPI, "-f", "ws")...)
	w.ingest("c", `{"id": 12345678901234567891, "order": {"lines": [{"note": "`+strings.Repeat("long ", 80)+`", "sku": "deep"}]}}`)
	w.answersOf("c", 1)
	run := w.runOf("c")
	b := w.browse(w.run("ui"))
	b.sees("Live")

	for _, view := range []string{"#/artifacts/" + run.Artifact, "#/runs/" + run.Name} {
		b.visit(view)
		b.has(".markdown td", "Saddle soap")
		b.has(".markdown pre[data-language=sh]", "make order")
		b.has(".markdown", "<script id=planted>")
		b.has(".markdown .remote", "Picture not loaded")
		b.staysInert(elsewhere)
	}
	b.enter(".is-reply", "Reply")
	b.has(".is-reply .markdown td", "Saddle soap")
	const section = "[aria-label=Answer]"
	b.enter(section, "Raw")
	w.ingest("c", "a live update")
	w.answersOf("c", 2)
	b.has(section+" pre", "| Saddle soap | 3 |")
	wantEqual(t, b.save(section, "Download"), savedFile{"c-" + run.Artifact + ".md", []byte(answer)})

	// A page that came by plain HTTP from another machine has no navigator.clipboard.
	evaluate[bool](b, `delete Navigator.prototype.clipboard`)
	b.enter(section, "Copy")
	b.sees("Copied")
	evaluate[bool](b, `window.field = document.createElement('textarea'); document.body.append(field); field.focus(); true`)
	b.do(b.tab.paste)
	b.eventually("the answer to be pasted", func() bool { return strings.HasPrefix(evaluate[string](b, `field.value`), answer) })

	b.visit("#/hides/" + run.Hides[0])
	b.has(".json .literal", "12345678901234567891")
	wantEqual(t, strings.Contains(b.text(), "deep"), false)
	for _, fold := range []string{"order", "lines", "0"} {
		b.enter(".json", fold)
	}
	b.has(".json .string", "deep")
	b.staysInert(elsewhere)
}

func TestDevToolsShowWhatEachStepReadAndReturned(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorkspace(t), newService(t, sayOK)
	w.write("ws/chart.png", sample(t, "sideways.png"))
	w.write("ws/login.json", fmt.Sprintf(`{"access_token": "hunter2hunter2", "pad": %q, "end": "the last field"}`,
		strings.Repeat("x", 9000)))
	w.declare(`Curing c
  queue: q
  steps:
  - {name: first, run: [cat]}
  - {name: ask, agent: a}
  - {name: login, run: [cat, login.json]}
  - {name: count, run: [wc, -c]}
  - {name: loop, forEach: "['left', 'right']", run: [wc, -c]}
  - {name: chart, run: [cat, chart.png]}`)
	w.serve(append(withAPI, "-f", "ws")...)
	w.ingest("c", hostile(elsewhere.url))
	w.answersOf("c", 1)
	run := items[api.Artifact](w, "artifacts")[0]
	b := w.browse(w.run("ui"))
	b.sees("Live")
	b.visit("#/runs/" + run.Run)
	open := func(step string) (within string) {
		within = fmt.Sprintf("li[data-key=%q]", step)
		b.enter(within, step)
		return within
	}
	b.has(open("first")+" a", run.Hides[0])
	b.has(open("ask")+" [aria-label=Input]", "<script id=planted>")
	b.has(open("login")+" [aria-label=Result] .json", "the last field")
	b.has(open("count")+" [aria-label=Input] .json", "the last field")
	b.has(open("loop[1]")+" [aria-label=Input]", "right")
	chart := open("chart") + " [aria-label=Result]"
	b.showsPicture(chart)
	wantEqual(t, strings.Contains(b.text(), "hunter2"), false)
	wantEqual(t, b.save(chart, "Download").Name, run.Run+"-chart-result.png")
	b.showsPicture("[aria-label=Answer]")
	wantEqual(t, b.save("[aria-label=Answer]", "Download"), savedFile{"c-" + run.Name + ".png", []byte(sample(t, "sideways.png"))})
	b.staysInert(elsewhere)
}

func TestDevToolsShowAnApprovalAndWhatLedToIt(t *testing.T) {
	o, elsewhere := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"}), newService(t, sayOK)
	arguments, err := json.Marshal(map[string]string{"n": "Dear Ann,\n\n**Pay** \u202eevil\n" + hostile(elsewhere.url)})
	must(t, err)
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if repliesIn(r) > 0 {
			return modeltest.Response{Content: "Done."}
		}
		return modeltest.Response{Content: "I will write to Ann.", ToolCalls: []modeltest.ToolCall{{Name: "send", Arguments: string(arguments)}}}
	})
	p := o.serve(withAPI...)
	o.ingest("job", "the overdue bill")
	run := o.await(1, api.Parked)
	b := o.browse(o.run("ui"))
	b.click("Approvals")
	b.has("article .fields pre", "Dear Ann,\n\n**Pay** U+202Eevil\n<img")
	b.enter("article", "What led to it")
	b.has("article .is-prompt", "the overdue bill")
	b.has("article .is-reply", "I will write to Ann.")
	b.has("article a", run.Hides[0])
	b.staysInert(elsewhere)
	b.typeIn(`//input[@aria-label="Reason"]`, "too curt\t\t\r")
	o.await(1, api.Succeeded)

	// More wait than the page shows, and than a page of decided ones holds.
	const backlog = 102
	for i := range backlog {
		reply, err := http.Post(p.url()+"/intake?kind=note&curing=job", "text/plain", strings.NewReader(fmt.Sprint(i)))
		must(t, err)
		must(t, reply.Body.Close())
	}
	o.await(backlog, api.Parked)
	b.sees("2 newer ones wait behind these")
	b.clickOn(`//a[.="Decided"]`)
	b.has("summary", "too curt")
	b.enter("li", "send")
	b.has("li .fields pre", "Dear Ann,\n\n")
	b.has("li a", run.Name)
	b.staysInert(elsewhere)
}

func TestDevToolsShowACaseWithItsInputAndAnswer(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorkspace(t), newService(t, sayOK)
	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "Roses are red\nViolets are blue"}
	})
	w.write("ws/roll.png", sample(t, "sideways.png"))
	w.declare(fmt.Sprintf(`Eval verse {agent: a, gate: true, cases: [{name: fine, input: "A rose", expect: {contains: [red]}},
  {name: sour, input: %q, expect: {contains: [lemon]}}]}`, "Two\nlines\n\n"+hostile(elsewhere.url)),
		"Eval later {agent: a, cases: [{name: till, inputFile: roll.png, expect: {contains: [red]}}]}")
	w.serve(append(withAPI, "-f", "ws")...)
	b := w.browse(w.run("ui"))
	b.click("Evals")
	b.sees("1 of 2 passed")
	b.has("[data-key=sour] .notice", "lemon")
	b.has("[data-key=sour] [aria-label=Input]", "Two\nlines")
	b.has("[data-key=sour] [aria-label=Answer]", "Roses are red\nViolets are blue")
	b.staysInert(elsewhere)
	b.visit("#/resources/evals/later")
	b.enter("[data-key=till]", "till")
	b.showsPicture("[data-key=till]")
	wantEqual(t, b.save("[data-key=till]", "Download").Name, "roll.png")
}

func TestDevToolsShowWhatAModelReadsOfADocument(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorkspace(t), newService(t, sayOK)
	if cache, err := os.UserCacheDir(); err == nil {
		w.env = append(w.env, "XDG_CACHE_HOME="+cache) // The PDF library is not compiled anew.
	}
	w.serve(withAPI...)
	b := w.browse(w.run("ui"))
	b.sees("Live")
	open := func(name, content string) {
		w.write(name, content)
		w.run("ingest", name, "--kind", "file", "--queue", "q")
		b.visit("#/hides/" + items[api.Hide](w, "hides")[0].Name)
	}
	attached := func(name, content string) string {
		encoded, _ := json.Marshal([]byte(content))
		return fmt.Sprintf("--b\nContent-Type: application/octet-stream; name=%q\nContent-Transfer-Encoding: base64\n\n%s\n",
			name, strings.Trim(string(encoded), `"`))
	}

	open("bill.eml", "From: ann@example.com\nSubject: <b id=planted>The bill\nMIME-Version: 1.0\n"+
		"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>Please pay.</p>"+hostile(elsewhere.url)+"\n"+
		attached("scan.pdf", sample(t, "scan.pdf"))+attached("terms.docx", sample(t, "libreoffice.docx"))+
		attached("old.zip", "PK\x03\x04\x00\x00")+"--b--\n")
	b.has(".document p", "Subject: <b id=planted>The bill")
	b.has(".document .attachment", "terms.docx")
	b.has(".document .page", "Page 1 of")
	b.has(".document figcaption", "page 1 of scan.pdf")
	b.showsPicture(".document")
	b.has(".notice", "old.zip")
	b.enter("main", "As it came")
	b.has("[aria-label=Original]", "<script id=planted>")
	wantEqual(t, b.save("main", "Download original").Name, "bill.eml")
	b.staysInert(elsewhere)

	open("till roll.jpg", sample(t, "sideways.jpg"))
	b.showsPicture(".document")
	b.enter("main", "As it came")
	b.showsPicture("[aria-label=Original]")
	wantEqual(t, b.save("main", "Download original"), savedFile{"till roll.jpg", []byte(sample(t, "sideways.jpg"))})

	open("logo.svg", fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.document.title='ran'">`+
		`<image href="%s/svg"/></svg>`, elsewhere.url))
	b.showsPicture(".content")
	wantEqual(t, len(elsewhere.calls("")), 0)

	open("call.mp3", "ID3\x03"+strings.Repeat("\x00\x00\xff\xfb\x01", 200))
	b.has(".notice", "cannot show a model")

	open("rows.csv", "\xff\xfe"+strings.Repeat("a\x00,\x00\xe9\x00\n\x00", 60_000)+"z\x00")
	b.has(".content pre", "a,é\na,é")
	rows := b.save("section", "Download")
	wantEqual(t, rows.Name, "rows.csv")
	wantEqual(t, strings.HasSuffix(string(rows.Content), "a,é\nz"), true)
}

func TestDevToolsDrawOnlyTheStartOfLargeJSON(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	unseen := strings.Repeat("x", 49) + "\u200b"
	answers := map[string]string{
		"escapes": `{"first": "` + strings.Repeat(`\n\"`, 2000000) + `"}`,
		"key":     `{"first` + strings.Repeat(unseen, 40000) + `": 1}`,
		"strings": `["first"` + strings.Repeat(`, "`+strings.Repeat(unseen, 600)+`"`, 99) + `]`,
	}
	var curings []string
	for name, answer := range answers {
		w.write("ws/"+name+".txt", answer)
		curings = append(curings, fmt.Sprintf(`Curing %s {queue: %[1]s, steps: [{run: [cat, %[1]s.txt]}]}`, name))
	}
	w.declare(curings...)
	w.serve(append(withAPI, "-f", "ws")...)
	for name := range answers {
		w.ingest(name, "x")
	}
	w.eventually("the answers", func() bool { return len(strings.Fields(w.run("get", "artifacts", "-o", "name"))) == len(answers) })
	b := w.browse(w.run("ui"))
	b.sees("Live")
	for _, artifact := range items[api.Artifact](w, "artifacts") {
		b.visit("#/artifacts/" + artifact.Name)
		b.has(".json", "first")
		b.has(".json", "Show more")
		if drawn := len(b.text()); drawn > 300000 {
			t.Errorf("%d characters of %s are drawn at once", drawn, artifact.Curing)
		}
	}
	wantEqual(t, b.console(), "")
}

func TestDevToolsDownloadAnArtifactThatIsNotUTF8AsItIs(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/latin.csv", "caf\xe9,1\n")
	w.write("ws/marked.txt", "caf\ufffd")
	w.declare(`Curing latin {queue: q1, steps: [{run: [cat, latin.csv]}]}`,
		`Curing marked {queue: q2, steps: [{run: [cat, marked.txt]}]}`)
	w.serve(append(withAPI, "-f", "ws")...)
	b := w.browse(w.run("ui"))
	b.sees("Live")
	open := func(curing string) {
		w.ingest(curing, "x")
		w.answersOf(curing, 1)
		b.visit("#/artifacts/" + items[api.Artifact](w, "artifacts")[0].Name)
	}
	open("latin")
	wantEqual(t, string(b.save("[aria-label=Content]", "Download").Content), "caf\xe9,1\n")
	open("marked")
	b.has(".content", "caf\ufffd")
}
