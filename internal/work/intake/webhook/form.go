package webhook

import (
	"bytes"
	"encoding/json"
	"net/url"
)

// FormGrowth is the most by which encoding a payload as a form multiplies its size.
const FormGrowth = 3

// FormPrefix starts a form that holds a payload.
const FormPrefix = "payload="

// Payload returns the JSON in a form whose only field is payload, as GitHub sends by default. Any other body stays as it is.
// It goes by the body, which is signed, and not by the Content-Type, which is not.
func Payload(body []byte) []byte {
	encoded, isForm := bytes.CutPrefix(body, []byte(FormPrefix))
	if !isForm || bytes.IndexByte(encoded, '&') >= 0 {
		return body
	}
	text, err := url.QueryUnescape(string(encoded))
	payload := []byte(text)
	if err != nil || !json.Valid(payload) {
		return body
	}
	return payload
}
