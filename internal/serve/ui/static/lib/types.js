// What the server sends, as far as these pages read it. The Go types in api are the schema.

/** @typedef {{kind: string, name: string}} Ref */
/** @typedef {{owner?: string, commit?: string, file?: string, line?: number, warnings?: string[]}} Origin */
/** @typedef {{name: string, creationTimestamp: string, labels?: Record<string, string>, uid?: string, generation?: number, suspended?: boolean, origin?: Origin}} Metadata */
/** @typedef {{kind: string, metadata: Metadata}} Header */
/** @template T @typedef {{items: T[], metadata: {continue?: string}}} List */
/** @typedef {{type: string, status: string, reason: string, message: string, lastTransitionTime?: string}} Condition */
/** @typedef {{conditions?: Condition[], waitingFor?: Ref}} Status */
/**
 * @template [Spec={}] @template [Figures={}]
 * @typedef {Header & {spec: Spec & {description?: string, suspend?: boolean, agent?: string, curing?: string, queue?: string},
 *   status?: Status & Figures}} Resource
 */
/** @typedef {Resource<{url?: string | object, path?: string, interval: string, output: {queue: string}}, {lastPoll?: string, items: number}>} Worker */
/** @typedef {{name?: string, content?: string, data?: string}} CaseInput */
/**
 * @typedef {{name: string, input?: string, inputs?: CaseInput[], message?: string, history?: {role: string, content: string}[], vars?: object,
 *   expect?: object}} Case
 */
/** @typedef {{name: string, passed: boolean, why?: string, answer?: string, tokens: number}} CaseResult */
/** @typedef {{revision?: string, passed: number, total: number, passRate: number, judgedAt?: string, cases?: CaseResult[]}} Verdict */
/** @typedef {Resource<{agent: string, gate?: boolean, minPassRate?: number, cases?: Case[]}, Verdict>} Eval */
/**
 * @typedef {{number: number, revision: string, created: string, commit?: string, served?: string, promotedBy?: string,
 *   verdicts?: (Verdict & {eval: string, pass: boolean, stale?: boolean})[]}} Revision
 */
/** @typedef {{agent: string, serving?: string, declared?: string, progress: Condition, stages?: Stages, revisions: Revision[] | null}} Rollout */
/** @typedef {{count: number, of: number, interval: number[]}} Share */
/** @typedef {{runs: number, tokens: number, seconds: number}} Effort */
/** @typedef {Effort & {failed: Share, ratedBad: Share, lastFailure?: string}} CanarySide */
/**
 * @typedef {{serving: string, candidate: string, stage?: string,
 *   shadow?: {spec: {runs: number, minAgreement: number}, agreed: Share, notComparable: number, whyNotComparable?: string,
 *     serving: Effort, candidate: Effort,
 *     differences?: {run: string, input: string, serving: string, candidate: string, why: string}[]},
 *   canary?: {spec: {runs: number, percent: number}, serving: CanarySide, candidate: CanarySide}}} Stages
 */
/** @typedef {{promptTokens: number, completionTokens: number}} Usage */
/**
 * @typedef {Header & {agent: string, revision: string, commit?: string, model: string, owner?: Ref, parent?: string, step?: string,
 *   subagent?: {id?: string, name?: string, question?: string}, queue?: string, hides?: string[], phase: string, attempts: number,
 *   error?: string, artifact?: string, usage: Usage, cost?: number, node?: string, finishedAt?: string}} Run
 */
/** @typedef {{id: string, name: string, arguments: unknown, malformed?: string}} ToolCall */
/**
 * @typedef {{kind: string, at: string, turn?: number, name?: string, callId?: string, text?: string, error?: string,
 *   tools?: {name: string, description?: string}[], estimated?: boolean, approved?: boolean, replayed?: boolean, duration?: string, given?: unknown,
 *   server?: {window?: number, noTools?: boolean}, images?: {mediaType: string, data: string}[],
 *   reply?: {message: {content?: string, reasoning?: string, toolCalls?: ToolCall[]}, finish: string, usage: Usage}}} Step
 */
/**
 * @typedef {{name: string, action: string, state: string, duration?: string, run?: string, input?: string, result?: string,
 *   error?: string, folded?: number}} StepSummary
 */
/**
 * @typedef {Header & {hideKind: string, source: string, fileName?: string, mediaType?: string, sizeBytes: number, digest: string,
 *   details?: Record<string, string>}} Hide
 */
/** @typedef {Header & {curing: string, agent: string, revision: string, run: string, queue?: string, hides?: string[], content: string}} Artifact */
/** @typedef {Header & {involvedObject: Ref, type: string, reason: string, message: string}} Happening */
/**
 * @typedef {Header & {run: string, agent: string, tool: string, arguments: unknown, state: string, reason?: string,
 *   decidedBy?: string, decidedAt?: string, expiresAt: string}} Approval
 */
/**
 * @typedef {{id: string, queue: string, hide?: string, hideKind?: string, payload?: unknown, attempts: number, error?: string,
 *   run?: string, enqueuedAt: string, diedIn?: string, key?: string, vars?: unknown, state: string, due?: string, why?: string,
 *   position: number}} Item
 */
/**
 * @typedef {{state: string, why?: string, owner?: Ref, run?: string, draft?: string, artifact?: string, answer?: string,
 *   warnings?: string[]}} Leg
 */
/** @typedef {Leg & {id: string, legs?: Leg[], usage: Usage}} Outcome */
/**
 * @typedef {{id: string, kind: string, name: string, column: number, group?: number, declared?: boolean, ready: string, reason?: string,
 *   message?: string, cause?: string, warning?: string, detail?: string, agent?: string, depth?: number, running?: number, parked?: number,
 *   dead?: number, done?: number, failed?: number, dropped?: number, steps?: string[]}} FlowNode
 */
/** @typedef {{from: string, to: string, label?: string, back?: boolean}} Edge */
/** @typedef {{nodes: FlowNode[], edges: Edge[], elsewhere?: FlowNode[]}} Flow */
/**
 * @typedef {{version: string, replay_mode?: boolean, replay_live_mode?: boolean, replay_clock_at?: number, replay_speed?: number,
 *   replay_paused?: boolean}} ServerStatus
 */

export {};
