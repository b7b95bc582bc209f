package intake

import (
	"encoding/json"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/work/scope"
)

// usualHeaders are those of a mail that become details of its hide, beside any that start with X-.
// No others do, as their sender could name them after leather's own details.
var usualHeaders = []string{
	"from", "to", "cc", "subject", "date", "messageId", "replyTo", "inReplyTo", "references",
	"sender", "deliveredTo", "returnPath", "autoSubmitted", "precedence", "importance", "listId", "authenticationResults",
}

func fileOf(hide api.Hide, content []byte) document.File {
	return document.File{Name: hide.FileName, MediaType: hide.MediaType, Content: content}
}

// addHeaders adds to a hide's details the headers of its content, if that is a mail.
func addHeaders(hide *api.Hide, content []byte) {
	for key, value := range document.Fields(fileOf(*hide, content)) {
		if slices.Contains(usualHeaders, key) || strings.HasPrefix(key, "x") {
			hide.Details[key] = value
		}
	}
}

// withThread sets vars.mail if the input is a mail, and else makes sure that no data has.
func withThread(vars json.RawMessage, hide api.Hide, content []byte) json.RawMessage {
	thread := document.ThreadOf(fileOf(hide, content))
	if thread == nil && vars == nil {
		return nil
	}
	fields := scope.Object(vars)
	delete(fields, api.VarMail)
	if thread != nil {
		fields[api.VarMail] = thread
	}
	encoded, _ := expr.JSON(fields) // They have just been decoded, and a thread always encodes.
	return encoded
}
