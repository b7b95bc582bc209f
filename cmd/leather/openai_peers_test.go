//go:build peers

package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// answerTheSDKs is the model that the programs in testdata/openai expect.
func answerTheSDKs(r modeltest.Request) modeltest.Response {
	reply := modeltest.Response{Usage: api.Usage{PromptTokens: 10, CompletionTokens: 2}}
	switch pictures := bytes.Count(r.Body, []byte("data:image/")); {
	case r.LastUser() == "Fail":
		return modeltest.Response{Status: http.StatusBadRequest, Content: "no such luck"}
	case pictures > 0:
		reply.Content = fmt.Sprint(pictures, " pictures")
	case strings.Contains(r.LastUser(), "schema"):
		reply.Content = `{"to": {"city": "Oslo"}}`
	default:
		reply.Content = fmt.Sprintf("%d messages, the last: %s", len(r.Messages), r.LastUser())
	}
	return reply
}

func TestOpenAISDKs(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))))
	for name, program := range map[string][2]string{"Python": {sdkPython(), "client.py"}, "JavaScript": {"node", "client.cjs"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := serveAsked(newWorkspace(t), "")
			a.model.Reply(answerTheSDKs)
			a.runSDK(program[0], program[1], "PICTURE=data:image/png;base64,"+base64.StdEncoding.EncodeToString(picture.Bytes()),
				"NODE_PATH="+filepath.Join(sdkDir(), "node_modules"))
			if failed := items[api.Run](a.workspace, "runs", "--field-selector", "phase=Failed"); len(failed) != 2 {
				t.Errorf("two requests that fail have made %d runs", len(failed))
			}
		})
	}
}

func TestACompletionStreamsFromAnotherNode(t *testing.T) {
	nodes, more := machines(t, "front", "back"), make(chan struct{})
	front, back := nodes[0], nodes[1]
	// Only the node that has the model's key can run the agent.
	back.env = append(back.env, "STORY_KEY=not-a-real-key")
	front.write("all.yaml", manifests("Agent helper {expose: true, systemPrompt: Help., modelRef: teller}",
		`Model teller {model: test, endpoint: "`+drippingModel(t, more)+`", apiKey: {env: STORY_KEY}}`))
	front.run("apply", "-f", "all.yaml")
	a := &asked{workspace: front, token: strings.TrimSpace(back.run("token", "create", "webui", "--scope", "ask"))}
	a.url = front.serve("--api", "--api-addr", "127.0.0.1:0").url()
	back.serve()
	a.expectDrips(more)
	if run := items[api.Run](front, "runs")[0]; run.Node != "back" {
		t.Errorf("the run was on the node %q", run.Node)
	}
}
