package agent_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/dev/modeltest"
	"leather/llm"
	"leather/mcp"
)

// scan returns an input of so many pictures, each of which takes 1,531 tokens and holds its own label.
func scan(name string, pages int) agent.Input {
	in := agent.Input{ID: "h", Name: name}
	for page := range pages {
		label := fmt.Sprintf("[Image %d: %s]", page+1, name)
		in.Content = append(in.Content, label+"\n"...)
		in.Images = append(in.Images, llm.Image{Label: label, MediaType: "image/jpeg", Data: []byte(label), Width: 942, Height: 1219})
	}
	return in
}

// picturesSeen returns the distinct pictures in all requests.
func (r *rig) picturesSeen() (seen []string) {
	for _, req := range r.model.Requests() {
		for _, m := range req.Messages {
			seen = append(seen, m.Images...)
		}
	}
	slices.Sort(seen)
	return slices.Compact(seen)
}

// looker is a model with a window of 8,192 tokens, to which a picture costs so many.
func looker(imageTokens int) func(modeltest.Request) response {
	return func(req modeltest.Request) response {
		tokens := 0
		for _, m := range req.Messages {
			tokens += len(m.Content)/4 + len(m.Images)*imageTokens
		}
		if tokens+req.MaxTokens > 8192 {
			return response{Status: 400, Content: fmt.Sprintf("prompt is too long: %d tokens > 8192 maximum", tokens)}
		}
		reply := say("final")
		if strings.Contains(req.Last().Content, "Your notes on this page:") {
			reply = say(strings.Repeat("A row of figures. ", 40))
		}
		reply.Usage = api.Usage{PromptTokens: int64(tokens), CompletionTokens: 9}
		return reply
	}
}

func TestEveryPictureIsSeen(t *testing.T) {
	long := scan("a.eml", 1)
	long.Content = ledger(600)
	for name, c := range map[string]struct {
		inputs             []agent.Input
		prompt             string
		imageTokens, calls int
	}{
		"one":                           {inputs: []agent.Input{scan("a.png", 1)}, imageTokens: 1500, calls: 1},
		"four, which cost little":       {inputs: []agent.Input{scan("a.pdf", 4)}, imageTokens: 256, calls: 1},
		"four, which cost more":         {inputs: []agent.Input{scan("a.pdf", 4)}, imageTokens: 3000, calls: 5},
		"a scan of 60 pages":            {inputs: []agent.Input{scan("a.pdf", 60)}, imageTokens: 1500, calls: 63},
		"a fan-in":                      {inputs: []agent.Input{scan("a.pdf", 5), scan("b.pdf", 5)}, imageTokens: 1500, calls: 8},
		"one beside a long text":        {inputs: []agent.Input{long}, imageTokens: 1500, calls: 4},
		"an agent that turns the pages": {inputs: []agent.Input{scan("a.pdf", 9)}, prompt: "hide_next", imageTokens: 1500, calls: 7},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.model.Reply(looker(c.imageTokens))
			req := r.request(api.AgentSpec{SystemPrompt: c.prompt})
			req.Model, req.Inputs, req.FanIn = described{req.Model, fixedWindow(8192)}, c.inputs, len(c.inputs) > 1
			same(t, "final", r.run(req).Output)
			pictures := 0
			for _, in := range c.inputs {
				pictures += len(in.Images)
			}
			same(t, pictures, len(r.picturesSeen()))
			if calls := len(r.model.Requests()); calls > c.calls {
				t.Errorf("it took %d calls, want at most %d", calls, c.calls)
			}
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestTheModelIsToldTheFilesName(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{})
	req.Inputs = []agent.Input{scan("till.png", 1)}
	r.run(req)
	contains(t, r.lastRequest().LastUser(), `file="till.png"`)
	same(t, []string{"data:image/jpeg;base64," + base64.StdEncoding.EncodeToString([]byte("[Image 1: till.png]"))}, r.picturesSeen())
}

func TestAModelThatCannotSee(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{})
	req.Model, req.Inputs = described{req.Model, llm.Capabilities{Images: new(false)}}, []agent.Input{scan("a.png", 1)}
	same(t, "give up", verdict(r.fail(req, `model "default" cannot see, and the input has a picture, [Image 1: a.png]`)))
	same(t, 0, len(r.model.Requests()))

	req.Inputs[0].Images[0].Optional = true
	contains(t, r.run(req).Warnings[0], "cannot see")
	contains(t, r.lastRequest().LastUser(), "[Image 1: a.png] is left out")
	same(t, 0, len(r.picturesSeen()))
}

func TestTheCacheTellsPicturesApart(t *testing.T) {
	r := newRig(t)
	r.runner.CacheDir = t.TempDir()
	for i, content := range []string{"first", "second", "second"} {
		req := r.request(api.AgentSpec{})
		req.Definition.Cache.Enabled = true
		req.Inputs = []agent.Input{scan("a.png", 1)}
		req.Inputs[0].Images[0].Data = []byte(content)
		same(t, i == 2, r.run(req).Cached)
	}
}

func TestTheFilesInAnMCPResultAreRead(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("document/testdata/" + name)
		must(t, err)
		return data
	}
	report := &sdk.ResourceContents{URI: "file:///a.docx", Blob: read("libreoffice.docx")}
	content := []sdk.Content{&sdk.EmbeddedResource{Resource: report}}
	const pictures = 22
	for range pictures {
		content = append(content, &sdk.ImageContent{MIMEType: "image/gif", Data: read("upright.gif")})
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "box"}, nil)
	server.AddTool(&sdk.Tool{Name: "shoot", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: content}, nil
		})
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	running := mcp.Keep(func(context.Context) (mcp.Config, error) { return mcp.Config{URL: web.URL}, nil }, nil)
	t.Cleanup(func() { running.Close(context.WithoutCancel(t.Context())) })
	must(t, running.Wait(t.Context()))

	r := newRig(t)
	state := resource(&api.MCPServer{}, api.KindMCPServer, "box")
	r.catalog[state.Ref()] = state
	r.env.Servers = func(string) *mcp.Server { return running }
	r.script(call("box__shoot", "{}"), say("done"))
	req := r.request(api.AgentSpec{Tuning: api.Tuning{Tools: []string{"box__*"}}})
	req.Model = described{req.Model, fixedWindow(32768)}
	r.run(req)
	contains(t, r.results()[0], "| Saddle soap | 3 | 12.50 |", "2 more pictures will be shown to you later")
	same(t, 20, len(r.model.Requests()[1].Last().Images))
	same(t, 2, count(journalOf(req).steps, agent.StepNote))
	_, err := agent.Replay(t.Context(), resumed(req))
	must(t, err)
}
