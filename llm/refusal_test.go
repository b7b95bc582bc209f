package llm

import (
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"
)

func classified(status int, body string) error {
	return refusalOf(&http.Response{StatusCode: status}, []byte(body)).classify("")
}

func TestOverflowsHoweverWorded(t *testing.T) {
	for _, c := range []struct {
		window, prompt int
		message        string
	}{
		{1024, 1510, "request (1510 tokens) exceeds the available context size (1024 tokens), try increasing it"},
		{0, 0, "the input length exceeds the context length"},
		{0, 0, "the prompt is longer than the context length currently available to the model"},
		{8192, 9000, "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."},
		{8192, 8000, "maximum context length is 8192 tokens. You asked for 9024 (8000 in the messages, 1024 in the completion)"},
		{272000, 300000, "Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,000 tokens."},
		{4096, 3500, "maximum context length is 4096 tokens and your request has 3500 input tokens (1024 > 4096 - 3500)"},
		{4096, 5000, "The decoder prompt (length 5000) is longer than the maximum model length of 4096."},
		{200000, 210000, "prompt is too long: 210000 tokens > 200000 maximum"},
		{200000, 188240, "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000"},
		{1048576, 1200000, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."},
		{131072, 140000, "This model's maximum prompt length is 131072 but the request contains 140000 tokens."},
		{32768, 40000, "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length"},
		{4096, 4000, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4000 `inputs` tokens and 1024 `max_new_tokens`"},
		{4096, 5000, "The input (5000 tokens) is longer than the model's context length (4096 tokens)."},
		{4096, 9000, "The tokens to keep are greater than the context length (n_keep: 9000 >= n_ctx: 4096)"},
		{4000, 6000, "Too many tokens: 6000 > 4000"},
		{0, 0, "Please reduce the length of the messages or completion."},
		{0, 0, "Input is too long for requested model."},
		{0, 0, "the request exceeds the context window of 128k tokens"},
		{0, 0, "prompt too long; exceeded max context length by 312 tokens"},
		{0, 0, "context length exceeded in request 4711, as 3 > 2"},
		{0, 0, "upstream error 400 context length exceeded"},
		{0, 0, "context length 9000 exceeds the limit"},
		{0, 0, "context length of 9000 tokens is too long"},
	} {
		t.Run(c.message, func(t *testing.T) {
			overflow, ok := errors.AsType[*OverflowError](classified(400, strconv.Quote(c.message)))
			if !ok {
				t.Fatal("it is not taken for an overflow")
			}
			check(t, []int{c.window, c.prompt}, []int{overflow.Window, overflow.PromptTokens})
			check(t, false, overflow.Shared)
		})
	}
}

func TestARequestThatNoWaitWillLetInIsAnOverflow(t *testing.T) {
	for _, c := range []struct {
		status, window int
		body           string
	}{
		{429, 6000, "Request too large for gpt-4o on tokens per min (TPM): Limit 6000, Requested 9000."},
		{429, 30000, "Rate limit reached on tokens per min (TPM): Limit 30,000, Used 0, Requested 31,000."},
		{413, 6000, `{"error":{"message":"tokens per minute (TPM): Limit 6000, Requested 9000","code":"rate_limit_exceeded"}}`},
		{413, 0, "<html>nginx</html>"},
		{413, 0, ""},
	} {
		overflow, ok := errors.AsType[*OverflowError](classified(c.status, c.body))
		if !ok || overflow.Window != c.window {
			t.Errorf("%d %s: got %#v, want an overflow of %d", c.status, c.body, overflow, c.window)
		}
	}
}

func TestAFullContextMayBeShared(t *testing.T) {
	const body = `{"error":{"code":500,"message":"Context size has been exceeded.","type":"server_error"}}`
	for _, err := range []error{classified(500, body), refusalIn([]byte(body)).classify("")} {
		overflow, _ := errors.AsType[*OverflowError](err)
		check(t, true, overflow.Shared)
		check(t, 0, overflow.Window)
	}
}

func TestReasonsOfRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		kind, body string
	}{
		{500, "plain", "context deadline exceeded"},
		{400, "plain", "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"},
		{400, "plain", "Too many tokens, please wait before trying again."},
		{429, Overloaded, "Rate limit reached on tokens per min (TPM): Limit 6000, Used 5000, Requested 2000."},
		{429, Overloaded, "Rate limit reached on tokens per min (TPM): Limit 0, Requested 2000."},
		{429, Overloaded, "Rate limit reached on requests per min (RPM): Limit 10, Requested 11."},
		{404, "plain", "404 page not found"},
		{404, ModelNotFound, `{"error":"model 'absent' not found"}`},
		{404, ModelNotFound, "The model `gpt-9` does not exist."},
		{404, ModelNotFound, `{"error":{"type":"not_found_error","message":"model: claude-9"}}`},
		{402, NoCredit, `{"error":{"message":"Insufficient Balance"}}`},
		{429, NoCredit, `{"error":{"message":"You exceeded your current quota","code":"insufficient_quota"}}`},
		{400, NoCredit, "Your credit balance is too low to access the Anthropic API."},
		{400, ToolsUnsupported, `{"error":"registry.ollama.ai/library/gemma3:latest does not support tools"}`},
	} {
		t.Run(c.body, func(t *testing.T) { check(t, c.kind, kind(classified(c.status, c.body))) })
	}
}

func TestAWaitInTheBody(t *testing.T) {
	err := classified(429, `[{"error":{"code":429,"message":"Over quota.","details":[{"links":[]},{"retryDelay":"37s"}]}}]`)
	outage, _ := errors.AsType[*OutageError](err)
	check(t, "status 429: Over quota.", outage.Error())
	check(t, 37*time.Second, outage.RetryAfter)
	check(t, true, outage.Quota)
}

func TestWindowInUse(t *testing.T) {
	fixed, sizable := Capabilities{Window: 4096, MaxWindow: 4096}, Capabilities{Window: 8192, MaxWindow: 32768}
	check(t, []int{8192, 100000}, []int{Capabilities{}.WindowInUse(0), Capabilities{}.WindowInUse(100000)})
	check(t, []int{4096, 2048, 4096}, []int{fixed.WindowInUse(0), fixed.WindowInUse(2048), fixed.WindowInUse(8192)})
	check(t, []int{8192, 16384, 32768}, []int{sizable.WindowInUse(0), sizable.WindowInUse(16384), sizable.WindowInUse(100000)})
}
