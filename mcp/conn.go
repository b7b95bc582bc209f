package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/base/version"
)

const (
	// The last revision with a handshake, and the first without.
	handshakeRevision = "2025-11-25"
	statelessRevision = "2026-07-28"

	answerTimeout = 30 * time.Second
	probeTimeout  = time.Second
	maxToolPages  = 1000
	// The code with which the SDK marks a failure of its own HTTP transport.
	codeRejected = -32005
)

// conn is one session with a server.
type conn struct {
	config  Config
	session *sdk.ClientSession
	child   *child // nil over HTTP
	release func() // frees what the HTTP transport holds

	calls     sync.WaitGroup
	worked    atomic.Bool // some call was answered
	timedOut  atomic.Bool // a call timed out, and none was answered since
	abandoned int         // abandoned calls that no probe has cleared; guarded by Server.mu

	needsProbe, stale chan struct{}
	failed            chan error
	ended             chan struct{}
	endErr            error // set before ended is closed
}

// connect makes one attempt. The handshake comes first because old servers
// hang or exit on any other opening request.
func (s *Server) connect(ctx context.Context) (*conn, State, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	config, err := s.config(ctx)
	if err != nil {
		return nil, State{}, err
	}
	c, err := dial(ctx, config, &s.stderr, handshakeRevision)
	if refusalIn(err) != nil {
		c, err = dial(ctx, config, &s.stderr, statelessRevision)
	}
	if err != nil {
		return nil, State{}, err
	}
	tools, err := c.listTools(ctx)
	if err != nil {
		err = c.explain(err)
		c.close(false)
		return nil, State{}, err
	}
	hello := c.session.InitializeResult()
	state := State{Connected: true, Tools: tools, Instructions: hello.Instructions}
	if info := hello.ServerInfo; info != nil {
		state.Name = strings.TrimSpace(info.Name + " " + info.Version)
	}
	if c.child != nil {
		state.PID = c.child.pid()
	}
	return c, state, nil
}

func dial(ctx context.Context, config Config, stderr *tail, revision string) (*conn, error) {
	c := &conn{
		config: config, needsProbe: make(chan struct{}, 1), stale: make(chan struct{}, 1),
		failed: make(chan error, 1), ended: make(chan struct{}),
	}
	var transport sdk.Transport
	var err error
	if config.URL != "" {
		transport, c.release, err = httpTransport(config)
	} else {
		c.child, err = startChild(config, stderr)
		transport = c.child
	}
	if err != nil {
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "leather", Version: version.Version()}, &sdk.ClientOptions{
		// The default offers roots, and file servers prefer those to their own arguments.
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { trySend(c.stale, struct{}{}) },
	})
	session, err := client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		err = c.explain(err)
		c.close(false)
		return nil, err
	}
	c.session = session
	go func() {
		c.endErr = session.Wait()
		if c.endErr == nil {
			c.endErr = errors.New("the server closed the connection")
		}
		close(c.ended)
	}()
	return c, nil
}

// close ends the session. If graceful, a process gets time to leave by itself.
func (c *conn) close(graceful bool) {
	if c.child != nil {
		c.child.stop(graceful)
	} else {
		defer c.release()
	}
	if c.session != nil {
		_ = c.session.Close() // The session is over whether or not the server hears of it.
		<-c.ended
	}
}

// listTools follows the cursor until it ends or repeats.
func (c *conn) listTools(ctx context.Context) ([]Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	tools, seen := map[string]Tool{}, map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		if len(seen) == maxToolPages {
			return nil, fmt.Errorf("its list of tools has more than %d pages", maxToolPages)
		}
		seen[cursor] = true
		page, err := c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if refusal := refusalIn(err); refusal != nil && refusal.Code == jsonrpc.CodeMethodNotFound {
			break // It offers only prompts or resources.
		} else if err != nil {
			return nil, err
		}
		for _, t := range page.Tools {
			schema, err := json.Marshal(t.InputSchema)
			if err != nil {
				return nil, fmt.Errorf("schema of %s: %w", t.Name, err)
			}
			hints := cmp.Or(t.Annotations, &sdk.ToolAnnotations{})
			tools[t.Name] = Tool{t.Name, t.Description, schema, hints.ReadOnlyHint, hints.IdempotentHint}
		}
		cursor = page.NextCursor
	}
	return slices.SortedFunc(maps.Values(tools), func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) }), nil
}

// responds reports whether the server still responds. It asks for the tools
// because the oldest and the newest revisions have no ping in common.
func (c *conn) responds(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout+c.config.probeSlack)
	defer cancel()
	_, err := c.session.ListTools(ctx, nil)
	return err == nil || refusalIn(err) != nil
}

// refusalIn returns the error response that the server sent, if err is one.
func refusalIn(err error) *jsonrpc.Error {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != codeRejected {
		return refusal
	}
	return nil
}

// explain turns a failure into what a person needs to read, free of secrets.
func (c *conn) explain(err error) error {
	if refusal := refusalIn(err); refusal != nil {
		return &jsonrpc.Error{Code: refusal.Code, Message: c.config.scrub(refusal.Message)}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s; is it an MCP server?", answerTimeout)
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The rest is the URL, which may be a secret.
	} else if c.child != nil && !errors.Is(err, context.Canceled) {
		err = cmp.Or(c.child.exitReason(), err)
	}
	return errors.New(c.config.scrub(err.Error()))
}
