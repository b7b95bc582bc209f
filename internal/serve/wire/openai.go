package wire

import "net/http"

// OpenAIError is the body of an error under /v1, in OpenAI's shape.
type OpenAIError struct {
	Error OpenAIFault `json:"error"`
}

// OpenAIFault says what went wrong. Param names the field of the request that is at fault.
type OpenAIFault struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
}

// NewOpenAIError returns the body that goes with a status code.
func NewOpenAIError(status int, message string) OpenAIError {
	fault := OpenAIFault{Message: message, Type: "invalid_request_error"}
	switch {
	case status == http.StatusUnauthorized:
		fault.Code = new("invalid_api_key")
	case status == http.StatusForbidden:
		fault.Type = "permission_error"
	case status >= http.StatusInternalServerError:
		fault.Type = "server_error"
	}
	return OpenAIError{fault}
}
