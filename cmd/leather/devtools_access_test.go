//go:build peers

package main

import (
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// fitsAPhone fails if the page would scroll sideways on a narrow screen.
func (b *browser) fitsAPhone(view string) {
	b.t.Helper()
	b.resize(360, 740)
	if over := evaluate[int](b, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
		b.t.Errorf("%s is %d pixels too wide for a phone", view, over)
	}
	b.resize(1280, 800)
}

// worksByKeyboard fails unless Tab reaches every control of the view, and each has a name and shows that it has the focus.
func (b *browser) worksByKeyboard(view string) {
	b.t.Helper()
	controls := evaluate[int](b, `window.left = new Set([...document.querySelectorAll('#view :is(a, button, input, select, textarea, summary)')]
			.filter((e) => e.checkVisibility() && !e.disabled));
		window.noteFocus ??= ({ target: e }) => {
			const name = e.ariaLabel || e.labels?.[0]?.textContent || e.textContent;
			const marked = [e, e.closest('tr')].some((it) => it && getComputedStyle(it).outlineStyle !== 'none');
			if (name.trim() && marked) left.delete(e);
		};
		addEventListener('keyup', noteFocus);
		document.querySelector('main').focus();
		left.size + document.querySelectorAll('#view [tabindex="0"]').length`)
	const missed = `[...left].filter((e) => e.isConnected).map((e) => e.outerHTML).join('\n')`
	// A box that scrolls takes the focus too, so there may be more stops than controls.
	for stops := 0; stops < 2*controls && evaluate[string](b, missed) != ""; stops++ {
		b.press("\t")
	}
	if found := evaluate[string](b, missed); found != "" {
		b.t.Errorf("in %s, these are out of reach, or have no name or no mark of the focus:\n%s", view, found)
	}
}

func TestDevToolsFitAPhoneAndWorkByKeyboard(t *testing.T) {
	long := strings.Repeat("unbroken", 40)
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]", queue: "maxAttempts: 1"})
	o.serve(withAPI...)
	o.model.Reply(modeltest.Refusing(400, long))
	o.ingest("job", "fails "+long)
	failed := o.await(1, api.Failed)
	o.model.Reply(errands([]string{"look/1"}))
	o.ingest("job", "works "+long)
	run := o.await(1, api.Succeeded)
	o.model.Reply(errands([]string{"send/" + long}))
	o.ingest("job", "asks "+long)
	o.await(1, api.Parked)
	o.run("feedback", run.Name, "--bad", "--note", long)

	b := o.browse(o.run("ui"))
	b.sees("inbox")
	views := append(evaluate[[]string](b, `[...document.querySelectorAll('nav a')].map((a) => a.hash)`),
		"#/runs/"+run.Name, "#/runs/"+failed.Name, "#/hides/"+run.Hides[0], "#/artifacts/"+run.Artifact, "#/search?q=works",
		"#/resources/agents/clerk", "#/resources/curings/job", "#/resources/queues/inbox", "#/try?to=agent/clerk")
	for _, view := range views {
		b.visit(view)
		b.fitsAPhone(view)
		b.worksByKeyboard(view)
	}
}
