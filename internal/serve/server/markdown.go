package server

import (
	"io"
	"net/http"

	"leather/internal/base/markup"
	"leather/internal/serve/ui"
)

// markdownPath is beside the page and not under /apis, as a replay has the page but no API.
const markdownPath = ui.Path + "markdown"

// markdown answers with the tree of the text that it is sent, from which the page makes elements. It reads nothing stored.
func markdown(w http.ResponseWriter, r *http.Request) error {
	source, err := io.ReadAll(io.LimitReader(r.Body, markup.MaxTreeBytes+1))
	if err != nil {
		return bodyError(err)
	}
	tree, err := markup.Tree(string(source))
	if err != nil {
		return Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return reply(w, http.StatusOK, tree)
}
