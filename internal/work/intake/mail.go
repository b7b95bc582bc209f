package intake

import (
	"encoding/json"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/work/scope"
)

// withThread sets vars.mail if the input is a mail, and else makes sure that no data has.
func withThread(vars json.RawMessage, hide api.Hide, content []byte) json.RawMessage {
	thread := document.ThreadOf(document.File{Name: hide.FileName, MediaType: hide.MediaType, Content: content})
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
