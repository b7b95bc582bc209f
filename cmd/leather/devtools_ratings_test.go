//go:build peers

package main

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestDevToolsRateARun(t *testing.T) {
	r := newRated(t, "agent: sorter")
	r.serve(append(withAPI, "-f", "ws")...)
	run := r.answer("crash")
	b := r.browse(r.run("ui"))
	b.visit("#/runs/" + run.Name)
	b.sees("Ratings")
	b.do(chromedp.SendKeys(chromedp.Search(`//input[@aria-label="Expected answer"]`), "<b>bug</b>"))
	b.click("Bad")
	b.sees("<b>bug</b>")
	r.says(0, `bad +devtools.*<b>bug</b>`, "describe", "run/"+run.Name)
	r.run("feedback", run.Name, "--good", "--note", "from the terminal")
	b.sees("from the terminal")
	b.click("Withdraw")
	b.sees("Rating withdrawn")
	r.says(0, `sorter +\w+ +1 +0\n`, "top")
}
