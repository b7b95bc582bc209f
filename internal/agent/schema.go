package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"leather/internal/base/textx"
)

const maxRepairs = 2

var codeFence = regexp.MustCompile("(?s)```(?i:json)?\\s*(.*)```")

func compileSchema(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, err
	}
	if !strings.Contains(schema.Schema, "draft-07") {
		// The library refuses every answer under a draft that it does not know.
		schema.Schema = ""
	} else {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	}
	return schema.Resolve(nil)
}

// CheckSchema says why no answer can be validated by a schema.
func CheckSchema(raw json.RawMessage) error {
	_, err := compileSchema(raw)
	return err
}

// ValidateOutput returns the JSON in an answer, if it satisfies the schema.
func ValidateOutput(raw json.RawMessage, answer string) (string, error) {
	schema, err := compileSchema(raw)
	if err != nil {
		return "", err
	}
	if m := codeFence.FindStringSubmatch(answer); m != nil && !json.Valid([]byte(answer)) {
		answer = m[1]
	}
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return strings.TrimSpace(answer), schema.Validate(value)
}

func (r *run) wantsJSON(t *turn) bool { return t.last && len(r.def.OutputSchema) > 0 }

func (r *run) schemaPrompt() string {
	return "Your final answer must be only JSON that satisfies this schema:\n" + textx.CanonicalJSON(r.def.OutputSchema)
}

// enforceSchema returns an answer that satisfies the schema, or asks the model to repair it.
func (r *run) enforceSchema(t *turn, answer string) (_ string, again bool, _ error) {
	valid, err := ValidateOutput(r.def.OutputSchema, answer)
	if err == nil {
		return valid, false, nil
	}
	if t.repairs == maxRepairs {
		return "", false, terminalf("the answer does not satisfy outputSchema after %d repairs: %v", maxRepairs, err)
	}
	t.repairs++
	t.scope, t.round = nil, 0
	// With several faults the validator names any one of them, so the journal's wording stands.
	text := fmt.Sprintf("That answer cannot be used: %v\n\n%s", err, r.schemaPrompt())
	if was := r.journal.peek(); was != nil && was.Kind == StepPrompt {
		text = was.Text
	}
	r.prompt(text)
	return "", true, nil
}
