package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"leather/mcp"
)

// TestMain lets the test binary stand in for the programs that the tests start.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "shell-mcp-timed-from-pid":
		mcp.StartShellTimeoutsAfter(func() { awaitFile("pid") })
		fallthrough
	case "shell-mcp":
		os.Exit(mcp.ShellMain(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	case "fake":
		fake{quirk: os.Args[2], listed: new(sync.Map)}.serve()
	case "stateless":
		_ = sdkServer().Run(context.Background(), newOnly{&sdk.StdioTransport{}})
	case "owner":
		s := mcp.Keep(fixed(self("fake", "stubborn")), nil)
		result, _ := s.Call(context.Background(), "spawn", nil)
		fmt.Println(s.State().PID, result.Text)
		time.Sleep(time.Minute)
	default:
		goleak.VerifyTestMain(m)
	}
}

// fake is a hand-written server of revision 2024-11-05, with one quirk.
type fake struct {
	quirk  string
	listed *sync.Map
}

type fakeRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor string
		Arguments    struct {
			Text, Mark, Until string
			Size              int
			Result            json.RawMessage
		}
	}
}

var toolCalls, output sync.Mutex

func say(format string, args ...any) {
	output.Lock()
	defer output.Unlock()
	fmt.Printf(format+"\n", args...)
}

func (f fake) serve() {
	switch f.quirk {
	case "dies":
		fmt.Fprintln(os.Stderr, "starting\nbad token hunter2secret")
		os.Exit(3)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(time.Minute)
	case "noisy":
		say(`Welcome!%s{"level":"info"}%[1]s`+
			`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"hi"}}`, "\r\n\n")
		say(`{"jsonrpc":"2.0","id":999,"result":{}}`)
		fmt.Fprint(os.Stderr, strings.Repeat(strings.Repeat("x", 100_000)+"\n", 20))
		fmt.Print("no newline> ")
	}
	for dec, first := json.NewDecoder(bufio.NewReader(os.Stdin)), true; ; first = false {
		var req fakeRequest
		if dec.Decode(&req) != nil || first && req.Method != "initialize" {
			return
		}
		answer := func() { say(`{"result":%s,"jsonrpc":"2.0","id":%s}`, f.result(req), req.ID) }
		switch {
		case req.ID == nil:
		case req.Params.Name == "unknown":
			say(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such tool"}}`, req.ID)
		case f.quirk == "serial":
			answer()
		default:
			go answer()
		}
	}
}

func (f fake) result(req fakeRequest) string {
	switch req.Method {
	case "initialize":
		return `{"protocolVersion":"2024-11-05","capabilities":{"tools":{"listChanged":true}},` +
			`"serverInfo":{"name":"fake","version":"1"},"instructions":"Be brief."}`
	case "tools/list":
		if req.Params.Cursor == "" {
			return `{"tools":[{"name":"echo","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}],"nextCursor":"again"}`
		}
		name := "crash"
		if _, ok := f.listed.Load("grown"); ok {
			name = "grown"
		}
		return `{"tools":[{"name":"` + name + `","inputSchema":{"type":"object"}}],"nextCursor":"again"}`
	}
	if mark := req.Params.Arguments.Mark; mark != "" {
		_ = os.WriteFile(mark, nil, 0o600)
	}
	if f.quirk == "locked" {
		toolCalls.Lock()
		defer toolCalls.Unlock()
	}
	return f.call(req)
}

func (f fake) call(req fakeRequest) string {
	args := req.Params.Arguments
	if args.Until != "" {
		awaitFile(args.Until)
	}
	switch req.Params.Name {
	case "raw":
		return string(args.Result)
	case "crash":
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(7)
	case "grow":
		f.listed.Store("grown", true)
		say(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	case "spawn":
		cmd := exec.Command("sh", "-c", `trap "" TERM; exec sleep 60`)
		_ = cmd.Start()
		args.Text = fmt.Sprint(cmd.Process.Pid)
	}
	return `{"content":[{"type":"text","text":"` + args.Text + strings.Repeat("x", args.Size) + `"}]}`
}

func awaitFile(path string) {
	for !exists(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

// newOnly serves only the revision that has no handshake.
type newOnly struct{ sdk.Transport }

func (newOnly) SupportsProtocolVersion(v string) bool { return v >= "2026-07-28" }

// sdkServer has the tool echo. Run as "stateless", it refuses the handshake.
func sdkServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "sdk", Version: "1"}, nil)
	addEcho(server, "echo")
	if os.Args[min(1, len(os.Args)-1)] == "stateless" {
		server.AddReceivingMiddleware(refuseHandshake)
	}
	return server
}

func refuseHandshake(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method == "initialize" {
			return nil, &jsonrpc.Error{Code: sdk.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version"}
		}
		return next(ctx, method, req)
	}
}

func addEcho(server *sdk.Server, name string) {
	type args struct {
		Text string `json:"text"`
	}
	sdk.AddTool(server, &sdk.Tool{Name: name},
		func(_ context.Context, _ *sdk.CallToolRequest, in args) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: in.Text}}}, nil, nil
		})
}
