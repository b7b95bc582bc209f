package history

import (
	"encoding/json"
	"regexp"
	"strings"

	"leather/internal/base/secret"
)

const redacted = "[REDACTED]"

var bearer = regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=:-]+`)

// redact hides bearer values in JSON text, and whatever stands under a key that is named like a credential.
func redact(args string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return bearer.ReplaceAllString(args, "${1}"+redacted)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(redactValue(value)) // what was decoded encodes
	return strings.TrimSpace(text.String())
}

func redactValue(value any) any {
	switch v := value.(type) {
	case string:
		return bearer.ReplaceAllString(v, "${1}"+redacted)
	case []any:
		for i := range v {
			v[i] = redactValue(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = redactValue(v[key])
			if secret.LooksSecret(key) {
				v[key] = redacted
			}
		}
	}
	return value
}
