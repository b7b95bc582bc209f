//go:build peers

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
)

// firefoxPrefs keep Firefox to the addresses that a test gives it.
const firefoxPrefs = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
`

// firefox is a [tab] that is driven over WebDriver BiDi, one command at a time.
type firefox struct {
	conn    *websocket.Conn
	replies chan bidiMessage
	lastID  int
	page    string
}

type bidiParams map[string]any

type bidiMessage struct {
	Type, Message  string
	Result, Params json.RawMessage
}

// startFirefox returns the address of a new Firefox.
func startFirefox(t testing.TB) string {
	t.Helper()
	profile := t.TempDir()
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPrefs), 0o600))
	cmd := exec.Command("firefox", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
	cmd.Env = append(os.Environ(), "HOME="+profile)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal("install Firefox: ", err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	var server struct {
		Port int `json:"ws_port"`
	}
	listens := poll(func() bool {
		data, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return json.Unmarshal(data, &server) == nil
	})
	if !listens {
		t.Fatal("Firefox never listened")
	}
	return fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port)
}

func openFirefox(t testing.TB, log func(string)) *firefox {
	t.Helper()
	conn, reply, err := new(websocket.Dialer).Dial(startFirefox(t), nil)
	must(t, err)
	must(t, reply.Body.Close())
	f := &firefox{conn: conn, replies: make(chan bidiMessage, 1)}
	go f.listen(log)
	t.Cleanup(func() {
		_ = conn.Close()
		for range f.replies {
		}
	})
	ctx := t.Context()
	must(t, f.call(ctx, "session.new", bidiParams{"capabilities": bidiParams{}}, nil))
	var page struct{ Context string }
	must(t, f.call(ctx, "browsingContext.create", bidiParams{"type": "tab"}, &page))
	f.page = page.Context
	must(t, f.call(ctx, "session.subscribe", bidiParams{"events": []string{"log.entryAdded"}, "contexts": []string{f.page}}, nil))
	const logRefusals = `() => addEventListener('securitypolicyviolation', (e) => console.error(e.effectiveDirective, e.blockedURI))`
	must(t, f.call(ctx, "script.addPreloadScript", bidiParams{"functionDeclaration": logRefusals}, nil))
	return f
}

func (f *firefox) listen(log func(string)) {
	defer close(f.replies)
	for {
		var m bidiMessage
		if f.conn.ReadJSON(&m) != nil {
			return
		}
		if m.Type == "event" {
			log(string(m.Params))
		} else {
			f.replies <- m
		}
	}
}

func (f *firefox) call(ctx context.Context, method string, params bidiParams, result any) error {
	f.lastID++
	if err := f.conn.WriteJSON(bidiParams{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case m := <-f.replies:
		if m.Type != "success" {
			return fmt.Errorf("%s failed: %s", method, m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

func (f *firefox) navigate(ctx context.Context, url string) error {
	return f.call(ctx, "browsingContext.navigate", bidiParams{"context": f.page, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) reload(ctx context.Context) error {
	return f.call(ctx, "browsingContext.reload", bidiParams{"context": f.page, "wait": "complete"}, nil)
}

func (f *firefox) resize(ctx context.Context, width, height int) error {
	viewport := bidiParams{"width": width, "height": height}
	return f.call(ctx, "browsingContext.setViewport", bidiParams{"context": f.page, "viewport": viewport}, nil)
}

// remoteValue is a value in the page. An object has a handle, and an element a shared id.
type remoteValue struct {
	Value    json.RawMessage
	Handle   string
	SharedID string
}

func (f *firefox) script(ctx context.Context, method string, params bidiParams) (remoteValue, error) {
	var outcome struct {
		Result           remoteValue
		ExceptionDetails *struct{ Text string }
	}
	params["target"], params["awaitPromise"] = bidiParams{"context": f.page}, false
	if err := f.call(ctx, method, params, &outcome); err != nil {
		return remoteValue{}, err
	}
	if outcome.ExceptionDetails != nil {
		return remoteValue{}, errors.New(outcome.ExceptionDetails.Text)
	}
	return outcome.Result, nil
}

func (f *firefox) evaluate(ctx context.Context, script string) (json.RawMessage, error) {
	value, err := f.script(ctx, "script.evaluate", bidiParams{"expression": script, "resultOwnership": "root"})
	if err != nil || value.Handle == "" {
		return value.Value, err
	}
	// The protocol has a notation of its own for objects, so the page is asked for their JSON.
	arguments := []bidiParams{{"handle": value.Handle}}
	value, err = f.script(ctx, "script.callFunction", bidiParams{"functionDeclaration": "JSON.stringify", "arguments": arguments})
	if err != nil {
		return nil, err
	}
	var text string
	err = json.Unmarshal(value.Value, &text)
	return json.RawMessage(text), err
}

func (f *firefox) perform(ctx context.Context, device string, actions ...bidiParams) error {
	source := bidiParams{"type": device, "id": device, "actions": actions}
	return f.call(ctx, "input.performActions", bidiParams{"context": f.page, "actions": []bidiParams{source}}, nil)
}

// WebDriver names the keys that write nothing by characters for private use.
const controlKey = "\ue009"

var namedKeys = strings.NewReplacer("\r", "\ue006", "\t", "\ue004", "\x1b", "\ue00c")

func keyDown(key string) bidiParams { return bidiParams{"type": "keyDown", "value": key} }
func keyUp(key string) bidiParams   { return bidiParams{"type": "keyUp", "value": key} }

func (f *firefox) press(ctx context.Context, keys string) error {
	var actions []bidiParams
	for _, key := range namedKeys.Replace(keys) {
		actions = append(actions, keyDown(string(key)), keyUp(string(key)))
	}
	return f.perform(ctx, "key", actions...)
}

func (f *firefox) paste(ctx context.Context) error {
	return f.perform(ctx, "key", keyDown(controlKey), keyDown("v"), keyUp("v"), keyUp(controlKey))
}

func moveTo(at point) bidiParams { return bidiParams{"type": "pointerMove", "x": at.X, "y": at.Y} }

func (f *firefox) point(ctx context.Context, at point) error {
	return f.perform(ctx, "pointer", moveTo(at))
}

func (f *firefox) click(ctx context.Context, at point) error {
	down, up := bidiParams{"type": "pointerDown", "button": 0}, bidiParams{"type": "pointerUp", "button": 0}
	return f.perform(ctx, "pointer", moveTo(at), down, up)
}

func (f *firefox) upload(ctx context.Context, path string) error {
	field, err := f.script(ctx, "script.evaluate", bidiParams{"expression": `document.querySelector('input[type=file]')`})
	if err != nil {
		return err
	}
	element := bidiParams{"sharedId": field.SharedID}
	return f.call(ctx, "input.setFiles", bidiParams{"context": f.page, "element": element, "files": []string{path}}, nil)
}
