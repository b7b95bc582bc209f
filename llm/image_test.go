package llm

import (
	"encoding/json"
	"testing"

	"leather/api"
)

var dot = []Image{{Label: "[Image 1]", MediaType: "image/jpeg", Data: []byte("dot")}}

func messagesIn(body string) string {
	var request struct{ Messages json.RawMessage }
	_ = json.Unmarshal([]byte(body), &request)
	return string(request.Messages)
}

func TestAPictureOnEachWire(t *testing.T) {
	req := Request{Messages: []Message{{Role: User, Content: "look", Images: dot}}}
	_, body := sent(t, api.ModelSpec{}, req)
	checkJSON(t, `[{"role":"user","content":[{"type":"text","text":"look\n\n[Image 1]"},
		{"type":"image_url","image_url":{"url":"data:image/jpeg;base64,ZG90"}}]}]`, messagesIn(body))

	_, body = sent(t, api.ModelSpec{Provider: api.ProviderAnthropic}, req)
	checkJSON(t, `[{"role":"user","content":[{"type":"text","text":"look"},{"type":"text","text":"[Image 1]"},
		{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"ZG90"}}]}]`, messagesIn(body))

	site := ollamaSite()
	must(connect(t, api.ModelSpec{}, site).Complete(t.Context(), req))
	_, body = site.take()
	checkJSON(t, `[{"role":"user","content":"look\n\n[Image 1]","images":["ZG90"]}]`, messagesIn(body))
}

func TestAToolsPictureFollowsAllResults(t *testing.T) {
	messages := imagesAfterResults([]Message{{Role: ToolResult, Images: dot}, {Role: ToolResult}, {Role: Assistant}})
	check(t, []Message{
		{Role: ToolResult}, {Role: ToolResult},
		{Role: User, Content: "These are the pictures that the tools returned.", Images: dot}, {Role: Assistant},
	}, messages)
}

func TestWordsThatRefuseAPicture(t *testing.T) {
	for message, refuses := range map[string]bool{
		"image input is not supported - hint: if this is unexpected, you may need to provide the mmproj": true,
		"Invalid content type. image_url is only supported by certain models.":                           true,
		"Qwen/Qwen3-8B is not a multimodal model":                                                        true,
		"No endpoints found that support image input":                                                    true,
		"this model is missing data required for image input":                                            true,
		"Model does not support images. Please use a model that does.":                                   true,
		"Could not process image":                                                                        false,
		"image exceeds 5 MB maximum":                                                                     false,
	} {
		check(t, refuses, RefusesImages(classified(400, `{"error":{"message":"`+message+`"}}`)))
	}
}
