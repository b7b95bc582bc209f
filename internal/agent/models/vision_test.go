package models

import (
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/llm"
)

func showing(optional bool) llm.Request {
	req := asking("look")
	req.Messages[0].Images = []llm.Image{{Label: "[Image 1]", MediaType: "image/jpeg", Data: []byte("x"), Optional: optional}}
	return req
}

func TestWhoDecidesWhetherAModelSees(t *testing.T) {
	for name, c := range map[string]struct {
		told, set *bool
		sees      bool
	}{
		"nobody":                 {sees: true},
		"the server":             {told: new(false)},
		"the spec, for it":       {told: new(false), set: new(true), sees: true},
		"the spec, against it":   {told: new(true), set: new(false)},
		"the spec, with no word": {set: new(false)},
	} {
		runWithPool(t, name, func(t *testing.T, b *rig) {
			f := b.add("a", api.ModelSpec{Model: "m", Vision: c.set})
			f.tell(llm.Capabilities{Images: c.told})
			got := <-b.start(t.Context(), Caller{}, showing(false))
			check(t, !c.sees, strings.HasPrefix(got, `model "a" cannot see`))
			check(t, c.sees, f.seen() == "look")
		})
	}
}

func TestAPictureWaitsForItsModelIfTheFallbackCannotSee(t *testing.T) {
	runWithPool(t, "down", func(t *testing.T, b *rig) {
		fallback := b.add("b", api.ModelSpec{Model: "small", Vision: new(false)})
		b.add("a", api.ModelSpec{Model: "m", Fallback: "b"}).failWith(unreachable)
		check(t, llm.Unreachable, <-b.start(t.Context(), Caller{}, showing(false)))
		check(t, "", fallback.seen())
		check(t, "small", <-b.ask("text"))
	})
}

func TestARefusalTeachesThatAModelCannotSee(t *testing.T) {
	server := modeltest.New(t)
	server.Reply(func(req modeltest.Request) modeltest.Response {
		if len(req.Last().Images) > 0 {
			return modeltest.Response{Status: http.StatusBadRequest, Content: "m is not a multimodal model"}
		}
		return modeltest.Response{Content: req.Last().Content}
	})
	p := poolOf(t, Options{}, resource("a", api.ModelSpec{Endpoint: api.Value{Text: server.URL}, Model: "m"}))
	client := p.Client("a", Caller{})
	check(t, "look\n\n[Image 1] is left out, as this model cannot see.", outcome(client.Complete(t.Context(), showing(true), nil)))
	check(t, true, strings.HasPrefix(outcome(client.Complete(t.Context(), showing(false), nil)), `model "a" cannot see`))
	check(t, 2, len(server.Requests()))
}
