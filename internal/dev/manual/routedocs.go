package main

import "leather/internal/serve/wire"

// routeDoc describes the route that is registered with a pattern, less its group's prefix.
type routeDoc struct{ pattern, doc string }

var routeGroups = []struct {
	title, prefix, intro, column string
	routes                       []routeDoc
}{
	{
		title: "Reading", prefix: wire.Prefix,
		intro: "Under `/apis/leather/v1`. A KIND is plural and in lower case.",
		routes: []routeDoc{
			{"GET /{kind}", "A list, such as `/curings` or `/runs?since=24h`. `bytes` cuts the content of artifacts. " +
				"With `?watch=true`, a line with `type` and `object` for each change; changes in quick succession are one event"},
			{"GET /{kind}/{name...}", "One resource or record"},
			{"GET /runs/{name}/journal", "A line for each entry. `?follow=true` goes on until the run ends. " +
				"`?agents=true` adds the entries of its agent steps, each with that step as `in`"},
			{"GET /runs/{name}/steps", "Each step and element with its `state`, `input` and `result`. " +
				"A row with `folded` stands for that many more elements"},
			{"GET /runs/{name}/steps/{id}", "The whole `result` of a step or an element, and the `input` of its agent or program"},
			{"GET /runs/{name}/ratings", "Its ratings, newest first"},
			{"GET /curings/{name}/state", "The `keys` that it remembers, newest first, and their `total`; " +
				"`limit` is 1000 unless set, or all with 0"},
			{"GET /lifecycles/{name}/state", "The same for a Lifecycle"},
			{"GET /runs/{name}/input", "What the run was started with: its definition, inputs and variables"},
			{"GET /artifacts/{name}/content", "The artifact's bytes"},
			{"GET /hides/{name}/content", "The hide's bytes"},
			{"GET /hides/{name}/document", "The text that a model reads of the hide, and the number of its pictures. " +
				"`bytes` cuts the text, and `pictures` adds that many of them"},
			{"GET /agents/{name}/revisions", "`serving`, `declared`, `progress` and `revisions`: " +
				"the agent's [rollout](../rollout.md). With `?content=true`, each revision has its agent, model, skills and toolsets"},
			{"GET /agents/{name}/diff", "A unified `diff` of the revisions `from` and `to`, each a number or a hash"},
			{"GET /deadletters", "All dead letters, or with `?queue=` what waits in one queue; `limit` takes the oldest"},
			{"GET /items", "The [items](../kinds/queue.md#tending-items) of `queue`, which may be `PREFIX/*`, or of all queues; " +
				"`key` and `dead=true` narrow them, and `limit` is 1000 unless set, or all with 0. " +
				"`after` takes the `position` of the last that was read, and `why=true` adds what each waits for"},
			{"GET /ratings", "The `newest` [ratings](../kinds/eval.md#cases-from-real-runs), and the good and bad runs of all `revisions`. " +
				"Takes `agent`, `verdict`, a time as `before`, and `limit`, which is 100 unless set"},
			{"GET /search", "The runs, artifacts and hides whose ids start with `q`, and then those with all its words, newest first: " +
				"`items`, each a `record` and its `snippet`. Takes `kind`, `since`, `fieldSelector`, `bytes`, `limit` and `continue`. " +
				"`unindexed` counts the records that could not be searched yet; ask again for those"},
			{"GET /facets/{kind}", "Every agent, owner, curing, kind and source that the stored runs, artifacts or hides name"},
			{"GET /top", "Runs, tokens, cost and latency per agent, and runs and latency per `owner` of steps; " +
				"`ratings` are by revision, and `?since=24h` narrows it"},
			{
				"GET /series", "Runs, tokens and latency by when the runs ended, and their `totals`. " +
					"Takes `since` (1h) or a time as `from`, `buckets` (60, at most 500) and `agent`",
			},
			{"GET /resources", "The resources of all kinds, in one list"},
			{"GET /flow", "`nodes`, each with readiness, depth and a `column`, and `edges`. " +
				"A queue named `PREFIX/*` stands for all under it, and a `back` edge closes a cycle. " +
				"`elsewhere` lists the other resources that are in trouble"},
			{
				"GET /lineage/{kind}/{name}",
				"What a hide, run or artifact came from, and what came of it. `more` is set past 200 records or 8 later stages",
			},
			{"GET /changes", "Server-sent events, each with the `topics` to read again. Each connection begins by naming them all"},
			{"GET /access", "The TLS listener's address and certificate, and the caller's token, for `leather kubeconfig`"},
			{"GET /link", "The `url` of DevTools with the token, for `leather ui`"},
		},
	},
	{
		title: "Writing", prefix: wire.Prefix, column: "Takes",
		intro: "Under `/apis/leather/v1`. Unless a row says otherwise, it lists the keys of a JSON body.",
		routes: []routeDoc{
			{"POST /apply", "`sources: [{owner, objects, prune}]`, `allowEmpty`, `force`, `dryRun`, `watch`"},
			{"POST /delete", "`refs: [{kind, name}]`, `prune`, `ignoreNotFound`"},
			{"POST /suspend", "`refs`"},
			{"POST /resume", "`refs`"},
			{"POST /trigger", "`refs`"},
			{"POST /reset", "`refs`; `key` clears only what a Curing remembers for it"},
			{"POST /approve", "`refs`, `reason`, `by`"},
			{"POST /deny", "`refs`, `reason`, `by`"},
			{"POST /cancel", "`refs`, `reason`, `by`"},
			{"POST /rollout/undo", "`refs`, and optionally `toRevision`, a number or a hash as a string"},
			{"POST /rollout/promote", "`refs`, and optionally the hash of the `revision` that must be the declared one"},
			{"POST /requeue", "`ids` or `all`, `from`, `to`, `fromStart`"},
			{"POST /items/remove", "`ids`, or `all` that wait in a `queue`; optionally `key`, `until`, `by` and `dryRun`"},
			{"POST /items/move", "The same, and `to`"},
			{"POST /ingest", "What `/intake` does, and `?dryRun=true`. It ignores `maxDepth`"},
			{"POST /slot", "`?model=NAME`. It answers once the caller has one of that Model's slots, which it keeps until it hangs up"},
		},
	},
	{
		title: "Asking", prefix: wire.Prefix,
		intro: "Under `/apis/leather/v1`. See [asking](../asking.md#over-http).",
		routes: []routeDoc{
			{"POST /ask", "Stores a message for an agent or a curing, and answers with its outcome. Takes `?wait=30s`"},
			{"GET /outcomes/{name}", "Where the work on a hide stands. Takes `?wait=30s`, `?follow=true` and `?firstStage=true`"},
			{"POST /outcomes/{name}/cancel", "Cancels what is left of that work"},
			{"POST /runs/{name}/rate", "Rates a run that has ended: `verdict`, `expect` and `note`"},
			{"POST /runs/{name}/unrate", "Withdraws the caller's rating, or for an admin with `all`, everyone's"},
		},
	},
	{
		title: "OpenAI", prefix: "/v1",
		intro: "Under `/v1`, in [OpenAI's shapes](../asking.md#from-an-openai-client).",
		routes: []routeDoc{
			{"GET /models", "The exposed agents and curings that the token may ask"},
			{"GET /models/{model...}", "One of them"},
			{"POST /chat/completions", "The answer of the one that `model` names, streamed or not"},
		},
	},
	{
		title: "Tokens", prefix: wire.Prefix,
		intro: "Under `/apis/leather/v1`.",
		routes: []routeDoc{
			{"GET /self", "The `name` and the `scope` of the caller's token, and what it is `offered` to ask"},
			{"GET /tokens", "The tokens, without their secrets"},
			{"POST /tokens", "Takes `name`, `scope` and `only: [{kind, name}]`, and answers with the `secret`"},
			{"POST /tokens/{name}/revoke", "Removes a token"},
		},
	},
	{
		title: "Work and health",
		intro: "A route that names no method takes more than one.",
		routes: []routeDoc{
			{"POST /webhooks/{name}", "202 once the request is on disk. A [Webhook](../kinds/webhook.md) can name another path"},
			{"/intake", "202 once the body of a `POST` is on disk"},
			{"GET /intake/{name}", "The [outcome](../asking.md#over-http) of a hide. Takes `?wait=30s`"},
			{"/buttons/{link}", "A `POST` presses the button of an approval on ntfy. The link is signed for that one decision"},
			{"/mcp", "Agents and curings as [MCP tools](../asking.md#from-an-editor)"},
			{"GET /ui/", "[DevTools](../devtools.md)"},
			{"POST /ui/markdown", "The tree of the Markdown in the body, up to 256 KiB, from which DevTools makes elements"},
			{"/healthz", "200, or 503 if the state directory or the store is unusable or no model endpoint is set"},
			{"/readyz", "Whether the server is [ready](../observability.md)"},
			{"GET /metrics/prometheus", "[Prometheus metrics](../observability.md)"},
		},
	},
	{
		title: "Kubernetes discovery",
		intro: "As much as [kubectl](../http.md#kubectl) needs.",
		routes: []routeDoc{
			{"GET /api", "The core API's versions"},
			{"GET /apis", "The API groups"},
			{"GET /apis/leather", "leather's group"},
			{"GET /apis/leather/v1", "Its kinds"},
			{"GET /version", "leather's version, as a semantic one"},
			{"GET /openapi/v2", "An empty document"},
			{"GET /openapi/v3", "An index"},
			{"GET /openapi/v3/apis/leather/v1", "A document that leaves validation to the server"},
			{"GET /api/v1/events", "The events of one object, for `kubectl describe`"},
		},
	},
	{
		title: "Plain routes",
		intro: "These answer in compact JSON with snake_case keys, and times in Unix seconds. Read them with `GET`. Lists come whole.",
		routes: []routeDoc{
			{"/status", "Version and uptime"},
			{"/config", "The main settings"},
			{"/jobs", "The Lifecycles that are not suspended. `jobs.json` in the state directory holds the same, as of the last run"},
			{"/jobs/{name...}", "One of them"},
			{"/history", "Their runs since this server started, newest first: 500 at most, and 200 of each"},
			{
				"/metrics",
				"Counts, tokens and latency of those runs, and tool retries. A scraper gets [Prometheus format](../observability.md)",
			},
			{"/snapshot", "`/config`, `/jobs`, `/metrics` and `/history` in one reply"},
			{"/queues", "How many items wait in each"},
			{
				"/queues/{name...}",
				"The same for one, with its first item; an unknown queue is empty. `DELETE` with `?confirm=yes` deletes what waits. " +
					"`POST /queues/NAME/requeue` moves all of `NAME-dlq` back with its attempts still spent, for one more try",
			},
			{"/workers", "The Workers"},
			{"/curings", "The Curings"},
			{"/cache/stats", "The size of the response cache"},
			{"/hides", "Their metadata, newest first"},
			{"/hides/{id}", "That of one. `DELETE` answers 204, and an item that needs the hide becomes a dead letter"},
			{"/hides/{id}/cuts/{page}", "A page of 3,800 bytes"},
			{"/artifacts", "Whole artifacts, newest first; `?curing=NAME` narrows it"},
			{"/artifacts/{id}", "One of them"},
			{"/replay/control", "Under `leather replay --live`, `?action=` takes `pause`, `resume` and `speed&speed=60`"},
		},
	},
	{
		title: "Live events", prefix: "/api/devtools",
		intro: "Under `/api/devtools`: the newest 4,096 events of this server. An event's `at` is an RFC 3339 time.",
		routes: []routeDoc{
			{"/events", "Server-sent events: those kept, or those after `Last-Event-ID` or `?from=`, and then each new one. " +
				"A `gap` event says that some are gone; send the reply's `X-Leather-Feed` header back to get one after a restart too"},
			{"/snapshot", "The newest; `?recent=100` says how many, up to 1,000"},
			{"/trace/{seq...}", "An event, what led to it and what followed, as far as `?depth=6`"},
			{"/inspect/{what...}", "One of `event/SEQ`, `queue/NAME` and `worker/NAME`"},
		},
	},
}
