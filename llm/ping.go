package llm

// Ping is the smallest request there is, to learn whether a model answers at all.
func Ping(model string) Request {
	return Request{Model: model, MaxTokens: 1, Messages: []Message{{Role: User, Content: "ping"}}}
}
