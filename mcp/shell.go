package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/base/proc"
	"leather/internal/base/textx"
	"leather/internal/base/version"
)

const (
	maxShellRequestBytes = 16 << 20
	maxShellCommands     = 64
)

var shellRevisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", handshakeRevision}

// shell is the server behind shell-mcp. It is not the SDK's, which wants a full
// handshake and drops the calls in flight when its input ends; scripts pipe in
// a few lines and expect an answer to each.
type shell struct {
	file     *shellFile
	slots    chan struct{}
	calls    sync.WaitGroup
	commands proc.Supervisor

	mu      sync.Mutex
	cancels map[string]context.CancelFunc // by request id

	writing  sync.Mutex
	out      *json.Encoder
	writeErr error
}

type shellRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// shellParams is the parameters of all the methods that the shell knows.
type shellParams struct {
	ProtocolVersion string                     `json:"protocolVersion"`
	RequestID       json.RawMessage            `json:"requestId"`
	Name            string                     `json:"name"`
	Arguments       map[string]json.RawMessage `json:"arguments"`
}

type shellResponse struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

func serveShell(file *shellFile, stdin io.Reader, stdout io.Writer) error {
	s := &shell{
		file: file, slots: make(chan struct{}, maxShellCommands),
		cancels: map[string]context.CancelFunc{}, out: json.NewEncoder(stdout),
	}
	s.out.SetEscapeHTML(false)
	var err error
	for r := bufio.NewReader(stdin); err == nil; {
		var line, end []byte
		line, end, err = readLine(r, maxShellRequestBytes)
		line = bytes.TrimSpace(textx.Decode(line))
		if end != nil {
			s.replyError(idAtEnds(line, end), jsonrpc.CodeInvalidRequest, "the request is larger than %d MiB", maxShellRequestBytes>>20)
		} else if len(line) > 0 {
			s.handle(line)
		}
	}
	s.calls.Wait()
	s.commands.Close()
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, s.writeErr)
}

func (s *shell) handle(line []byte) {
	var req shellRequest
	if err := json.Unmarshal(line, &req); err != nil {
		s.replyError(nil, jsonrpc.CodeParseError, "not a JSON-RPC request: %v", err)
		return
	}
	var params shellParams
	var paramsErr error
	if req.Params != nil {
		paramsErr = json.Unmarshal(req.Params, &params)
	}
	switch {
	case req.Method == "notifications/cancelled":
		s.cancelCall(params.RequestID)
	case req.ID == nil:
	case paramsErr != nil:
		s.replyError(req.ID, jsonrpc.CodeInvalidParams, "invalid params: %v", paramsErr)
	case req.Method == "initialize":
		s.reply(shellResponse{ID: req.ID, Result: shellHello(params.ProtocolVersion)})
	case req.Method == "ping":
		s.reply(shellResponse{ID: req.ID, Result: struct{}{}})
	case req.Method == "tools/list":
		s.reply(shellResponse{ID: req.ID, Result: s.file.listing()})
	case req.Method == "tools/call":
		s.call(req.ID, params)
	default:
		s.replyError(req.ID, jsonrpc.CodeMethodNotFound, "method not found: %s", req.Method)
	}
}

func (s *shell) call(id json.RawMessage, params shellParams) {
	i := s.file.find(params.Name)
	if i < 0 {
		s.replyError(id, jsonrpc.CodeInvalidParams, "unknown tool: %s", params.Name)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.mu.Lock()
	s.cancels[string(id)] = cancel
	s.mu.Unlock()
	s.calls.Go(func() {
		defer cancel()
		s.slots <- struct{}{}
		text, err := s.run(ctx, &s.file.Tools[i], params.Arguments)
		<-s.slots
		if err != nil {
			text = "error: " + err.Error()
		}
		s.mu.Lock()
		delete(s.cancels, string(id))
		s.mu.Unlock()
		s.reply(shellResponse{ID: id, Result: shellResult{Content: []shellText{{"text", text}}, IsError: err != nil}})
	})
}

// cancelCall stops the command of a request that the client gave up on.
func (s *shell) cancelCall(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[string(id)]; cancel != nil {
		cancel()
	}
}

func (s *shell) replyError(id json.RawMessage, code int64, format string, args ...any) {
	s.reply(shellResponse{ID: id, Error: &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}})
}

func (s *shell) reply(resp shellResponse) {
	resp.JSONRPC = "2.0"
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.out.Encode(resp)
	if s.writeErr == nil {
		s.writeErr = err
	}
}

type shellResult struct {
	Content []shellText `json:"content"`
	IsError bool        `json:"isError,omitempty"`
}

type shellText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func shellHello(revision string) *sdk.InitializeResult {
	if !slices.Contains(shellRevisions, revision) {
		revision = shellRevisions[0]
	}
	return &sdk.InitializeResult{
		ProtocolVersion: revision,
		Capabilities:    &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		ServerInfo:      &sdk.Implementation{Name: "shell-mcp", Version: version.Version()},
	}
}
