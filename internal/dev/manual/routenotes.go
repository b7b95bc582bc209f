package main

// routeNotes follow the tables of the route groups that they are named after.
var routeNotes = map[string]string{
	"Reading": "Lists and watches take `labelSelector` and `fieldSelector`. Resources come whole, by name. " +
		"Records come newest first, 100 unless `limit` says otherwise (0 is all). " +
		"If there are more, pass `metadata.continue` back as `continue`. Escape a name as one path segment.\n\n" +
		"A watch also takes `resourceVersion` and `timeoutSeconds`. To miss no record that leaves a selector between " +
		"a list and its watch, pass `sendInitialEvents=true`: the watch then sends the list itself, and a `BOOKMARK` after it.",

	"Writing": "Each write is one transaction, and is on disk before the reply. `/apply` and the routes that take `refs` reply with " +
		"`changes: [{kind, name, verb}]` and any `warnings`, after waiting up to 2 s for the controllers. " +
		"An invalid resource gets 422, a conflict of ownership 409, and a full disk 503. `PUT`, `PATCH` and `DELETE` get 405.",

	"Asking": "| Key of `/ask` | Holds |\n|---|---|\n" +
		"| `to`, `text` | An Agent or a Curing, and the message |\n" +
		"| `files` | A list of `name`, `mediaType` and `content`, which is in base64 |\n" +
		"| `earlier` | The conversation so far, as a list of `role` and `content` |\n" +
		"| `conversation` | Any name that the messages of one conversation share, so that a canary keeps them on one side |\n" +
		"| `options` | For an Agent: `vars`, `stream`, `temperature`, `topP`, `reasoningEffort`, `maxReplyTokens`, " +
		"`outputSchema`, and `compact` for a summary of `earlier` |\n\n" +
		"With the option `stream`, a followed outcome has the text so far as `draft`. " +
		"Where work fans out and does not join again, `legs` lists each end. A leg that fails ends the wait at once.",

	"OpenAI": "| Field | Becomes |\n|---|---|\n" +
		"| `messages` | The last is the question, and the others its history. System messages follow the agent's own prompt |\n" +
		"| An `image_url` or `file` part | A document. It must hold its bytes as a `data:` URL |\n" +
		"| `stream`, `stream_options.include_usage` | Server-sent events. The answer of a Curing, of several turns or " +
		"with a schema comes whole |\n" +
		"| `temperature`, `top_p`, `reasoning_effort` | The agent's own, for this run. A Curing takes none |\n" +
		"| `max_tokens`, `max_completion_tokens` | A limit on each reply of the model |\n" +
		"| `response_format` | The `outputSchema` of an agent that has none |\n" +
		"| `user`, `safety_identifier`, `metadata` | Details of the question's hide |\n\n" +
		"Any other field gets 400, unless it asks for nothing, as `n: 1` does. A run that fails gets 500 with the code `run_failed`. " +
		"If the server goes away, the run resumes when it is back, and the completion's `id` names its outcome.",

	"Work and health": "`/intake` needs `kind`. `source` (default `api`), `event_type`, `curing` and `queue` route it as " +
		"`leather ingest` does. The hide keeps `file_name` and the request's `Content-Type`, which `media_type` overrides. " +
		"`held_by` names a suspended route that holds the input, and `asked_by` a caller whose token has no name. " +
		"`wait=30s` waits for the outcome. A full queue or disk gets 503 with `Retry-After`.",
}
