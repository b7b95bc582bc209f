package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/work/intake"
)

const callerEntry = "caller"

type callerKey struct{}

// withCaller hands the SDK each request's caller. It then keeps a session to the token that opened it.
func withCaller(next http.Handler) http.Handler {
	identify := func(ctx context.Context, _ string, _ *http.Request) (*auth.TokenInfo, error) {
		caller := server.Caller(ctx)
		return &auth.TokenInfo{
			UserID: "token " + caller.Name + " " + caller.CreatedAt.String(), Extra: map[string]any{callerEntry: caller},
			Expiration: time.Now().Add(time.Hour), // The SDK wants one, and checks it only now.
		}, nil
	}
	identified := auth.RequireBearerToken(identify, nil)(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer checked") // On the socket a caller has sent none.
		identified.ServeHTTP(w, r)
	})
}

// callerOf returns the token of a request. Whoever has started the process, and speaks on stdio, is an admin.
func callerOf(req mcp.Request) api.Token {
	if extra := req.GetExtra(); extra != nil && extra.TokenInfo != nil {
		return extra.TokenInfo.Extra[callerEntry].(api.Token)
	}
	return api.Token{Scope: api.ScopeAdmin}
}

// callerIn returns the token that a tool is called with.
func callerIn(ctx context.Context) api.Token {
	caller, _ := ctx.Value(callerKey{}).(api.Token)
	return caller
}

// limitToScope lists only the tools that a caller's token may use, and refuses a call of any other.
func (s *Service) limitToScope(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		caller := callerOf(req)
		ctx = context.WithValue(ctx, callerKey{}, caller)
		if caller.Scope == api.ScopeAdmin || method != "tools/list" && method != "tools/call" {
			return next(ctx, method, req)
		}
		offers, err := s.offers(ctx)
		if err != nil {
			return nil, err
		}
		if call, ok := req.(*mcp.CallToolRequest); ok && !mayUse(caller, offers, call.Params.Name) {
			return nil, fmt.Errorf("the token %q, of the scope %s, has no tool %q", caller.Name, caller.Scope, call.Params.Name)
		}
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *mcp.Tool) bool { return !mayUse(caller, offers, t.Name) })
		}
		return result, err
	}
}

func mayUse(caller api.Token, offers map[api.Ref]offer, tool string) bool {
	for ref, o := range offers {
		if toolName(ref) == tool {
			return caller.MayAsk(o.object)
		}
	}
	// The tools for a run and an artifact check that the work is the caller's own.
	followsWork := tool == statusPrefix+"run" || tool == statusPrefix+"artifact"
	return strings.HasPrefix(tool, statusPrefix) && (followsWork || caller.Scope.Includes(api.ScopeRead))
}

// checkVisible fails unless the caller may see a hide, a run or an artifact. Tools read with an admin's rights.
func checkVisible(ctx context.Context, c *client.Client, ref api.Ref) error {
	caller := callerIn(ctx)
	if caller.Scope.Includes(api.ScopeRead) {
		return nil
	}
	record, err := c.Get(ctx, ref)
	if artifact, ok := record.(*api.Artifact); ok {
		record, err = c.Get(ctx, api.Ref{Kind: api.KindRun, Name: artifact.Run})
	}
	visible := false
	switch record := record.(type) {
	case *api.Hide:
		visible = caller.MaySee(record.Details[intake.DetailAskedBy], record.CreationTimestamp)
	case *api.Run:
		visible = caller.MaySee(record.AskedBy, record.CreationTimestamp)
	}
	if !visible && (err == nil || client.IsNotFound(err)) {
		return fmt.Errorf("%s is no work of the token %q", ref, caller.Name)
	}
	return err
}
