package builtin

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"leather/internal/agent/tools"
	"leather/internal/dev/pdftest"
	"leather/llm"
)

func sampleDocument(t *testing.T, name string) string {
	data, err := os.ReadFile("../../document/testdata/" + name)
	must(t, err)
	return string(data)
}

func TestReadFileConvertsDocuments(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"libreoffice.docx", "report.html", "encrypted.pdf", "scan.pdf"} {
		r.save(name, sampleDocument(t, name))
	}
	r.holds("\t| Saddle soap | 3 | 12.50 |\n", r.call("read_file", args{"path": "libreoffice.docx"}))
	r.holds("1\t<!doctype html>\n", r.call("read_file", args{"path": "report.html"}))
	r.refuses("is an encrypted PDF", "read_file", args{"path": "encrypted.pdf"})

	var images []llm.Image
	scope := tools.Scope{Tools: []string{"read_file"}}
	set, err := r.web.registry.Bind(tools.Collect(r.catalog, scope), scope, false)
	must(t, err)
	_, err = set.Find("read_file").Call(tools.CollectImages(r.ctx(), &images), json.RawMessage(`{"path":"scan.pdf","start_line":5}`))
	must(t, err)
	r.same(1, len(images))
	r.same("[Image 2: page 2 of scan.pdf]", images[0].Label)
}

func TestFetchReadsAPDFThatIsLargerThanAPage(t *testing.T) {
	r := newRig(t)
	pdf := append(pdftest.Text(1, 1), strings.Repeat("\n", maxPageBytes)...)
	pdf = append(pdf, pdf[strings.LastIndex(string(pdf), "startxref"):][:30]...)
	r.connect(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(pdf) })
	got := r.call("fetch_page", args{"url": "http://site.test/a.pdf"})
	r.holds("[Page 1 of 1]\nPage 1, line 1:", got)
	r.lacks("only the first", got)
}
