//go:build peers

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
)

// browsers keeps the browsers from starving each other.
var browsers = make(chan struct{}, 2)

// point is a place in the window.
type point struct{ X, Y int }

// tab is what the tests need of a browser's protocol.
type tab interface {
	navigate(ctx context.Context, url string) error
	reload(ctx context.Context) error
	resize(ctx context.Context, width, height int) error
	evaluate(ctx context.Context, script string) (json.RawMessage, error)
	// press takes \r for Enter, \t for Tab and \x1b for Escape.
	press(ctx context.Context, keys string) error
	paste(ctx context.Context) error
	point(ctx context.Context, at point) error
	click(ctx context.Context, at point) error
	// upload chooses a file in the page's first field for files.
	upload(ctx context.Context, path string) error
}

// browser is a real Chromium with one tab, or Firefox if LEATHER_TEST_BROWSER says so.
type browser struct {
	*workspace
	tab    tab
	mu     sync.Mutex
	faults []string
}

func (w *workspace) browse(link string) *browser {
	w.t.Helper()
	browsers <- struct{}{}
	w.t.Cleanup(func() { <-browsers })
	b := &browser{workspace: w}
	if os.Getenv("LEATHER_TEST_BROWSER") == "firefox" {
		b.tab = openFirefox(w.t, b.log)
	} else {
		b.tab = openChromium(w.t, b.log)
	}
	b.resize(1280, 800)
	b.navigate(strings.TrimSpace(link))
	return b
}

func (b *browser) log(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, message)
}

// console returns all that the page has logged, thrown, or been refused by its policy. Chromium adds the server's refusals.
func (b *browser) console() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.faults, "\n")
}

func (b *browser) do(action func(ctx context.Context) error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	must(b.t, action(ctx))
}

func (b *browser) navigate(url string) {
	b.t.Helper()
	b.do(func(ctx context.Context) error { return b.tab.navigate(ctx, url) })
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.do(func(ctx context.Context) error { return b.tab.resize(ctx, width, height) })
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(func(ctx context.Context) error { return b.tab.press(ctx, keys) })
}

func (b *browser) pointAt(at point) {
	b.t.Helper()
	b.do(func(ctx context.Context) error { return b.tab.point(ctx, at) })
}

func (b *browser) clickAt(at point) {
	b.t.Helper()
	b.do(func(ctx context.Context) error { return b.tab.click(ctx, at) })
}

func (b *browser) upload(path string) {
	b.t.Helper()
	b.await(`//input[@type="file"]`, `true`)
	b.do(func(ctx context.Context) error { return b.tab.upload(ctx, path) })
}

func evaluate[T any](b *browser, script string) (value T) {
	b.t.Helper()
	b.do(func(ctx context.Context) error {
		data, err := b.tab.evaluate(ctx, script)
		if err != nil {
			return fmt.Errorf("%s: %w", script, err)
		}
		return json.Unmarshal(data, &value)
	})
	return value
}

func (b *browser) text() string { return evaluate[string](b, `document.body.innerText`) }

// await waits until an XPath finds a visible element, and a script that has it as e gives a value. It returns that value.
func (b *browser) await(xpath, script string) json.RawMessage {
	b.t.Helper()
	find := fmt.Sprintf(`{ const e = document.evaluate(%q, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
		(e?.checkVisibility() && (%s)) || false }`, xpath, script)
	var value json.RawMessage
	found := poll(func() bool {
		value = evaluate[json.RawMessage](b, find)
		return string(value) != "false"
	})
	if !found {
		b.t.Fatalf("never found %s; the page shows:\n%s\n%s", xpath, b.text(), b.console())
	}
	return value
}

// middleOf scrolls to the element that an XPath finds, and returns the middle of its first line.
func (b *browser) middleOf(xpath string) (at point) {
	b.t.Helper()
	const middle = `e.scrollIntoView({ block: 'nearest' }), [...e.getClientRects()].map((r) =>
		({ X: Math.round(r.x + r.width / 2), Y: Math.round(r.y + r.height / 2) }))[0]`
	must(b.t, json.Unmarshal(b.await(xpath, middle), &at))
	return at
}

func (b *browser) clickOn(xpath string) {
	b.t.Helper()
	b.clickAt(b.middleOf(xpath))
}

// typeIn gives the focus to the element that an XPath finds, and presses keys.
func (b *browser) typeIn(xpath, keys string) {
	b.t.Helper()
	b.await(xpath, `e.focus(), document.activeElement === e`)
	b.press(keys)
}

// visit follows an address within the page, such as #/runs, and returns once its view is drawn.
func (b *browser) visit(address string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`document.getElementById('view').replaceChildren(); location.hash = %q`, address))
	b.eventually(address, func() bool { return evaluate[bool](b, `!!document.querySelector('#view[aria-busy=false] h1')`) })
}

func (b *browser) sees(text string) {
	b.t.Helper()
	if !poll(func() bool { return strings.Contains(b.text(), text) }) {
		b.t.Fatalf("never saw %q; the page shows:\n%s\n%s", text, b.text(), b.console())
	}
}

// click presses the button, or follows the link, that starts with a text.
func (b *browser) click(text string) {
	b.t.Helper()
	b.clickOn(fmt.Sprintf(`(//button[.=%q] | //nav//a[starts-with(., %[1]q)])[1]`, text))
}
