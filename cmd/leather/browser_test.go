//go:build peers

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/chromedp/chromedp"
)

// browsers keeps the Chromiums from starving each other.
var browsers = make(chan struct{}, 2)

// browser is a real Chromium with one tab.
type browser struct {
	*workspace
	tab    context.Context
	mu     sync.Mutex
	faults []string
}

func (w *workspace) browse(link string) *browser {
	w.t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		w.t.Fatal("install Chromium: ", err)
	}
	browsers <- struct{}{}
	ctx, stop := chromedp.NewExecAllocator(context.Background(),
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
			chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("disable-background-networking", true),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1280, 900))...)
	tab, closeTab := chromedp.NewContext(ctx)
	b := &browser{workspace: w, tab: tab}
	var listening sync.WaitGroup
	w.t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
		<-browsers
	})
	if err := chromedp.Do(tab); err != nil {
		w.t.Fatal(err)
	}
	messages := chromedp.Console(tab)
	listening.Go(func() {
		for m, err := range messages {
			if err == nil {
				b.mu.Lock()
				b.faults = append(b.faults, fmt.Sprintf("%+v", m))
				b.mu.Unlock()
			}
		}
	})
	b.do(chromedp.Navigate(strings.TrimSpace(link)))
	return b
}

func (b *browser) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	if err := chromedp.Do(ctx, action); err != nil {
		b.t.Fatalf("%v; the page shows:\n%s", err, b.text())
	}
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

func (b *browser) text() string { return evaluate[string](b, `document.body.innerText`) }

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
	b.do(chromedp.Click(chromedp.Search(fmt.Sprintf(`(//button[.=%q] | //nav//a[starts-with(., %[1]q)])[1]`, text))))
}

// console returns all that the page has logged, thrown, or been refused by its policy or the server.
func (b *browser) console() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.faults, "\n")
}
