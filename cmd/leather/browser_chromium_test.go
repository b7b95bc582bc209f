//go:build peers

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// chromium is a [tab] that is driven over the DevTools protocol.
type chromium struct{ session context.Context }

func openChromium(t testing.TB, log func(string)) chromium {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("install Chromium: ", err)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(),
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
			chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("disable-background-networking", true),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	session, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
	})
	must(t, chromedp.Do(session))
	messages := chromedp.Console(session)
	listening.Go(func() {
		for m, err := range messages {
			if err == nil {
				log(fmt.Sprintf("%+v", m))
			}
		}
	})
	return chromium{session}
}

func inChromium[T any](ctx context.Context, c chromium, action chromedp.Action[T]) (T, error) {
	session, cancel := context.WithCancel(c.session)
	defer cancel()
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	return chromedp.Run(session, action)
}

func (c chromium) do(ctx context.Context, action chromedp.Action[chromedp.Void]) error {
	_, err := inChromium(ctx, c, action)
	return err
}

func (c chromium) navigate(ctx context.Context, url string) error {
	return c.do(ctx, chromedp.Navigate(url))
}

func (c chromium) reload(ctx context.Context) error {
	return c.do(ctx, chromedp.Reload())
}

func (c chromium) resize(ctx context.Context, width, height int) error {
	return c.do(ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) evaluate(ctx context.Context, script string) (json.RawMessage, error) {
	return inChromium(ctx, c, chromedp.Evaluate[json.RawMessage](script))
}

// press sends a key's text with the key itself, as a keyboard does, so that a page can keep it from being typed.
func (c chromium) press(ctx context.Context, keys string) error {
	return c.do(ctx, chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for _, key := range keys {
			events := kb.Encode(key)
			down, up := events[0], events[len(events)-1]
			down.Text = events[1].Text
			for _, event := range []*input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, target, input.DispatchKeyEvent, *event); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

func (c chromium) paste(ctx context.Context) error {
	return c.do(ctx, chromedp.KeyEvent("v", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

func (c chromium) point(ctx context.Context, at point) error {
	return c.do(ctx, chromedp.MouseEvent("mouseMoved", float64(at.X), float64(at.Y)))
}

func (c chromium) click(ctx context.Context, at point) error {
	return c.do(ctx, chromedp.MouseClickXY(float64(at.X), float64(at.Y)))
}

func (c chromium) upload(ctx context.Context, path string) error {
	return c.do(ctx, chromedp.SetUploadFiles(chromedp.Search(`//input[@type="file"]`), []string{path}))
}
