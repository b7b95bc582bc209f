package work

import (
	"fmt"
	"path/filepath"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/work/pipeline"
	"leather/internal/work/request"
)

// answersFor returns what an output sends: nothing if its when is false, and else one answer, or one for each element.
func answersFor(output api.Output, ans answer) (answers []answer, err error) {
	if output.ForEach == "" {
		return appendIfWanted(nil, output, ans)
	}
	list, ok, err := pipeline.Elements(ans.scope, output.ForEach, output.When)
	if !ok {
		return nil, err
	}
	for i := range list.Len() {
		element := ans
		element.scope, element.absent = list.Scope(i), false
		data, err := pipeline.DataOf(element.scope[api.ScopeEach])
		if err == nil {
			element.text, element.mediaType = string(data.Content), data.MediaType
			answers, err = appendIfWanted(answers, output, element)
		}
		if err != nil {
			return nil, fmt.Errorf("element %d: %w", i, err)
		}
	}
	return answers, nil
}

func appendIfWanted(answers []answer, output api.Output, ans answer) ([]answer, error) {
	wanted, err := ans.scope.Match(output.When)
	if err != nil {
		return nil, fmt.Errorf("when: %w", err)
	}
	if !wanted || ans.absent && output.Text == "" && output.Body == nil {
		return answers, nil
	}
	if output.Text != "" {
		ans.text, ans.mediaType, err = fillText(output, ans.scope)
	}
	if err != nil {
		return nil, fmt.Errorf("text: %w", err)
	}
	return append(answers, ans), nil
}

func fillText(output api.Output, scope expr.Scope) (text, mediaType string, err error) {
	f := expr.Filler{Source: scope}
	if extension := strings.ToLower(filepath.Ext(output.Path)); extension == ".csv" || extension == ".tsv" {
		text, err = f.CSV(output.Text)
		return text, "", err
	}
	text, isJSON, err := f.Text(output.Text)
	if isJSON {
		mediaType = request.JSON
	}
	return text, mediaType, err
}
