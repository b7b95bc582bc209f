//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"

	"leather/api"
	"leather/store"
)

// holds waits until an expression is true in the page.
func (b *browser) holds(expression string) {
	b.t.Helper()
	if !poll(func() bool { return evaluate[bool](b, `Boolean(`+expression+`)`) }) {
		b.t.Fatalf("never true: %s; at %s the page shows:\n%s", expression, evaluate[string](b, `location.hash`), b.text())
	}
}

func (b *browser) showsRows(n int) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`document.querySelectorAll('#view tbody tr').length === %d`, n))
}

func TestDevToolsSearchByKeyboard(t *testing.T) {
	const markup = `<b id=planted>bold</b>`
	o := newOffice(t, officeSpecs{})
	o.model.Reply(errands())
	o.serve(withAPI...)
	o.ingest("job", "a llama, "+markup)
	o.ingest("job", "a llama from Perú")
	o.await(2, api.Succeeded)
	b := o.browse(o.run("ui"))
	b.sees("inbox")
	b.visit("#/events")
	b.press("/llama\r")
	b.showsRows(4)
	b.sees(markup)
	b.holds(`!document.getElementById('planted')`)
	b.press(" peru")
	b.showsRows(2)
	b.holds(`[...document.querySelectorAll('tbody tr:last-child mark')].map((m) => m.textContent).join() === 'llama,Perú'`)
	evaluate[bool](b, `document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown', bubbles: true}))`)
	b.press("\r")
	b.holds(`document.querySelector('h1').textContent.startsWith('run_') && !document.getElementById('words').value`)
	evaluate[bool](b, `history.back(), true`)
	b.showsRows(2)
	b.holds(`document.getElementById('words').value === 'llama peru' && document.activeElement.matches('tbody a')`)

	for _, list := range []string{"runs", "hides"} {
		b.visit("#/" + list)
		b.press("/(")
		b.sees("Not searched")
		b.press("peru")
		b.showsRows(1)
		b.sees("a llama from Perú")
	}
	newest := items[api.Artifact](o.workspace, "artifacts")[0].Name
	b.visit("#/artifacts?q=" + strings.SplitN(newest, "_", 2)[0] + "_")
	b.showsRows(2)
	b.visit("#/artifacts?q=" + newest)
	b.showsRows(1)
}

func TestDevToolsOfferEveryAgentAndGoBackToThePlace(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	for i := range 110 {
		run := &api.Run{Header: api.NewHeader(api.KindRun, fmt.Sprint("run_", i)), Agent: "clerk"}
		if i == 0 {
			run.Agent = "retired"
		}
		must(t, o.store.Start(t.Context(), &store.NewRun{Run: *run, Definition: store.NewBlob([]byte(`{}`))}))
	}
	o.serve(withAPI...)
	b := o.browse(o.run("ui"))
	b.click("Runs")
	b.showsRows(50)
	b.holds(`[...document.querySelector('[name=agent]').options].map((o) => o.value).join() === ',clerk,retired'`)
	b.typeIn(`//select[@name="agent"]`, "c")
	b.holds(`location.hash === '#/runs?agent=clerk'`)
	b.clickOn(`//a[.="Older"][contains(@href, "agent=clerk")]`)
	b.sees("run_10\t")
	b.holds(`scrollY === 0`)

	const atThePlace = `scrollY === 700 && document.querySelector('[name=agent]')?.value === 'clerk' &&
		document.activeElement.textContent === 'run_35'`
	evaluate[bool](b, `scrollTo(0, 700), document.querySelector('[data-key=run_35] a').focus({preventScroll: true}), true`)
	for _, back := range []func(){
		func() { evaluate[bool](b, `history.back(), true`) },
		func() { b.clickOn(`//a[@class="back"]`) },
		func() {
			b.do(b.tab.reload)
			b.holds(`document.querySelector('#view h1')`)
			evaluate[bool](b, `history.back(), true`)
		},
	} {
		b.press("\r")
		b.holds(`document.querySelector('#view h1').textContent === 'run_35' && scrollY === 0`)
		back()
		b.holds(atThePlace)
	}
	b.click("Runs")
	b.holds(`scrollY === 0 && document.querySelector('[name=agent]').value === '' && document.querySelector('[data-key=run_109]')`)
}
