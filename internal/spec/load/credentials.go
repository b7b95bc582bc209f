package load

import (
	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load/node"
)

// literalCredentials finds the credentials that would be stored as written. A short file has none left by now.
func literalCredentials(texts []api.Text) (faults []api.FieldError) {
	for i, t := range texts {
		literal := secret.IsLiteral(t.Name, t.Text)
		if t.Field == "args" && i > 0 {
			literal = secret.IsLiteralArgument(texts[i-1].Text, t.Text)
		}
		if t.TakesSecret && literal {
			faults = append(faults, api.FieldError{Path: t.Path, Message: "a manifest cannot hold a secret's value; " +
				"write {{env:NAME}} in its place, or the whole value as " + node.References})
		}
	}
	return faults
}
