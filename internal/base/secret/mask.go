package secret

import (
	"strings"

	"leather/internal/base/textx"
)

// jsonField matches a field whose value is a string, also in JSON that is itself inside a string.
var jsonField = textx.LazyRegexp(`("([\w-]+)\\?"\s*:\s*\\?")([^"\\]+)`)

// MaskFields blots out of JSON the fields that are surely named as credentials, such as the token that a login returns.
// One that only refers to a secret stays.
func MaskFields(text string) string {
	return jsonField().ReplaceAllStringFunc(text, func(field string) string {
		m := jsonField().FindStringSubmatch(field)
		if !namesCredential(m[2]) || strings.Contains(m[3], "{") {
			return field
		}
		return m[1] + Redacted
	})
}
