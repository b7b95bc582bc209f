package tools_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/mcp"
)

func list(names ...string) []string { return names }

func skill(name string, defined ...api.Tool) *api.Skill {
	return &api.Skill{Header: api.NewHeader(api.KindSkill, name), Spec: api.SkillSpec{Tools: defined}}
}

func toolset(name string, spec api.ToolsetSpec) *api.Toolset {
	return &api.Toolset{Header: api.NewHeader(api.KindToolset, name), Spec: spec}
}

func server(name string) *api.MCPServer {
	return &api.MCPServer{Header: api.NewHeader(api.KindMCPServer, name)}
}

// web is an HTTP tool that is bound but never called.
func web(name, method string) api.Tool {
	return api.Tool{Name: name, HTTP: &api.HTTPTool{Method: method, URL: api.Value{Text: "http://unused.invalid"}}}
}

func alias(name, server, tool string) api.Tool {
	return api.Tool{Name: name, Type: "mcp", MCP: &api.MCPTool{Server: server, Tool: tool}}
}

// runGit runs a server whose tools answer with their own names and arguments.
func runGit(t *testing.T) *mcp.Server {
	t.Helper()
	git := sdk.NewServer(&sdk.Implementation{Name: "git"}, nil)
	for _, name := range list("status", "push", "fail", "refs/list.all") {
		tool := &sdk.Tool{
			Name: name, Description: "Runs " + name, InputSchema: json.RawMessage(`{"type":"object","required":null}`),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "status"},
		}
		git.AddTool(tool, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			text := name + " " + string(req.Params.Arguments)
			return &sdk.CallToolResult{IsError: name == "fail", Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
		})
	}
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
		return git
	}, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(site.Close)
	s := keep(t, mcp.Config{URL: site.URL})
	if err := s.State().Err; err != nil {
		t.Fatal(err)
	}
	return s
}

func keep(t *testing.T, config mcp.Config) *mcp.Server {
	s := mcp.Keep(func(context.Context) (mcp.Config, error) { return config, nil }, nil)
	t.Cleanup(func() { s.Close(t.Context()) })
	_ = s.Wait(t.Context())
	return s
}

func newBench(t *testing.T, env tools.Options) *tools.Registry {
	t.Helper()
	b, err := tools.NewRegistry(env)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// stored passes a library through JSON, as a resumed run does.
func stored(t *testing.T, l *tools.Library) (again *tools.Library) {
	t.Helper()
	data, err := json.Marshal(l)
	if err == nil {
		err = json.Unmarshal(data, &again)
	}
	if err != nil || again.Hash() != l.Hash() {
		t.Fatalf("the library did not survive JSON: %v", err)
	}
	return again
}

func bind(t *testing.T, b *tools.Registry, cat api.Catalog, scope tools.Scope, others ...tools.Scope) *tools.Set {
	t.Helper()
	set, err := b.Bind(stored(t, tools.Collect(cat, append(others, scope)...)), scope, false)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func namesOf(set *tools.Set, keep func(*tools.Tool) bool) (names []string) {
	for _, tool := range set.Tools {
		if keep == nil || keep(tool) {
			names = append(names, tool.Name)
		}
	}
	return names
}
