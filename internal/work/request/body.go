package request

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
)

const (
	contentType = "Content-Type"
	plainText   = "text/plain; charset=utf-8"
	// JSON is the media type of a body that is JSON.
	JSON = "application/json"
	form = "application/x-www-form-urlencoded"
)

// fillBody fills in a body for the media type that the headers declare, if they do.
func fillBody(f expr.Filler, template api.JSONTemplate, declared string) (*Body, error) {
	isForm, isJSON := strings.HasPrefix(declared, form), strings.Contains(declared, "json")
	text, isText := expr.FromJSON(template).(string)
	if isText && !isOnePlaceholder(text) {
		return fillText(f, text, isForm, isJSON)
	}
	value, err := f.JSON(json.RawMessage(template))
	if err != nil {
		return nil, err
	}
	if isForm {
		return encodeForm(value)
	}
	if text, isText := value.(string); isText && !isJSON {
		return &Body{Content: text}, nil
	}
	data, err := expr.JSON(value)
	return &Body{Content: string(data), MediaType: JSON}, err
}

func isOnePlaceholder(text string) bool {
	template, err := expr.ParseTemplate(text)
	return err == nil && len(template) == 1 && template[0].Expression != nil
}

func fillText(f expr.Filler, text string, isForm, mustBeJSON bool) (*Body, error) {
	if isForm {
		parts, err := f.Parts(text)
		return &Body{Content: expr.Join(parts, url.QueryEscape)}, err
	}
	filled, isJSON, err := f.Text(text)
	switch {
	case err != nil:
		return nil, err
	case isJSON:
		return &Body{Content: filled, MediaType: JSON}, nil
	case mustBeJSON && strings.Contains(text, "{{"):
		return nil, errors.New("the Content-Type is JSON and the template is not, so its values cannot be escaped; write it as a map")
	}
	return &Body{Content: filled}, nil
}

func encodeForm(value any) (*Body, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("a form must be a map of names to values")
	}
	values := url.Values{}
	for name, field := range fields {
		values.Set(name, expr.Text(field))
	}
	return &Body{Content: values.Encode()}, nil
}
