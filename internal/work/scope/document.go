package scope

import (
	"mime"

	"leather/api"
	"leather/internal/agent/document"
)

// fileOf returns content with what its hide, which may be nil, says of it.
func fileOf(hide *api.Hide, content []byte) document.File {
	if hide == nil {
		return document.File{Content: content}
	}
	return document.File{Name: hide.FileName, MediaType: hide.MediaType, Content: content}
}

// describe returns an item's media type without parameters, and its headers if it is a mail.
// It converts nothing, and reads the content only if the declared type leaves a question open.
func (it Item) describe(hide *api.Hide) (mediaType string, headers map[string]string, err error) {
	mediaType, _, _ = mime.ParseMediaType(hide.MediaType)
	if !document.MayBeMail(fileOf(hide, nil)) {
		return mediaType, nil, nil
	}
	content, err := it.Content()
	if err != nil {
		return "", nil, err
	}
	file := fileOf(hide, content)
	if mediaType == "" || mediaType == "application/octet-stream" {
		mediaType = document.TypeOf(file)
	}
	return mediaType, document.Fields(file), nil
}
