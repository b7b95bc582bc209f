package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/llm"
)

// defaultPrompt is the user turn of a run that has no other, as some servers refuse a request without one.
const defaultPrompt = "Proceed."

// run is the state of one attempt.
type run struct {
	runner   Runner
	task     Task
	model    Model
	history  History
	guards   Guards
	observer Observer

	def     *Definition
	ctx     context.Context // ends with the caller's, or when the clock runs out
	clock   *clock
	journal journal
	cache   responseCache
	result  Result

	vars       map[string]string
	conv       conversation
	server     Server
	window     window
	paged      pagedDocuments
	inputState inputState
	state      toolState
	turns      int
	// promptScope is what prompts are filled from. inputIsPlaced says that one of them holds the whole input.
	promptScope   expr.Source
	inputIsPlaced bool
	// spent counts the tokens up to the step that the run has reached.
	spent int64
	// partialReply is the text of the newest reply, until that is part of conv.
	partialReply string
	// progressed says that this attempt has got beyond the journal.
	progressed bool
	// renderErr is the fault of a prompt or parameter that is past a limit.
	renderErr error
}

func newRun(ctx context.Context, runner Runner, req Request) *run {
	r := &run{
		runner: runner, task: req.Task, model: req.Model, history: req.History, guards: req.Guards, observer: req.Observer,
		def: req.Definition, journal: newJournal(req.History),
		cache: responseCache{dir: runner.CacheDir, ttl: req.Definition.Cache.TTL.Std()},
	}
	if r.runner.Secrets == nil {
		r.runner.Secrets = new(secret.Resolver)
	}
	if r.runner.Log == nil {
		r.runner.Log = slog.New(slog.DiscardHandler)
	}
	if r.task.Started.IsZero() {
		r.task.Started = time.Now()
	}
	limit := cmp.Or(r.def.Timeout.Std(), req.Timeout)
	if req.Timeout > 0 {
		limit = min(limit, req.Timeout)
	}
	r.ctx, r.clock = startClock(tools.WithRun(ctx, r.def.Library, r.def.Workspace), limit)
	r.window = newWindow(r.def, Server{})
	r.vars, r.renderErr = req.variables()
	r.state.succeeded, r.state.called = map[string]callHistory{}, map[string]bool{}
	for i, s := range req.History.Past {
		r.addUsage(s.Usage())
		if s.Kind == StepWarning && !r.journal.discarded[i] {
			r.result.Warnings = append(r.result.Warnings, s.Text)
		}
	}
	return r
}

func (r *run) addUsage(u api.Usage) {
	r.result.Usage.Add(u)
}

// scrub makes text fit to be stored: free of secrets, and the same after a trip through JSON.
func (r *run) scrub(text string) string {
	text = r.runner.Secrets.Scrub(text)
	return strings.ToValidUTF8(text, "\uFFFD")
}

// log writes a message about the agent, unless an earlier attempt already has.
func (r *run) log(level slog.Level, message string, args ...any) {
	if r.runner.Log.Enabled(r.ctx, level) && r.journal.live() {
		r.runner.Log.Log(r.ctx, level, message, append([]any{"agent", r.def.Name}, args...)...)
	}
}

// prepareToAct makes the journal durable before the run calls anything outside. It fails if the run has been stopped.
func (r *run) prepareToAct() error {
	r.progressed = true
	if err := r.journal.flush(r.ctx); err != nil {
		return err
	}
	return context.Cause(r.ctx)
}

func (r *run) confirm() error {
	if r.guards.Confirm == nil {
		return nil
	}
	defer r.clock.pause()()
	return r.guards.Confirm()
}

func (r *run) execute() error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	if r.renderErr != nil {
		return r.renderErr
	}
	r.placeInput()
	if err := r.checkPrompts(); err != nil {
		return err
	}
	if err := r.hook(preRun, r.def.Hooks.PreRun); err != nil {
		return err
	}
	own := r.render(r.def.SystemPrompt)
	r.result.SystemPrompt = r.scrub(own)
	system := paragraphs(own, r.skillText(r.def.Scope.Skills), r.skillIndex(r.def.Scope.Skills), r.def.subagentPrompt())

	key := r.cacheKey(system)
	if r.renderErr != nil {
		return r.renderErr
	}
	output, hit := r.cached(key)
	if !hit {
		var err error
		output, err = r.converse(system)
		if err != nil {
			return err
		}
		if key != "" {
			if err := r.journal.flush(r.ctx); err != nil {
				return err
			}
			if err := r.cache.put(key, output); err != nil {
				r.log(slog.LevelWarn, "cache write failed", "error", err)
			}
		}
	}
	r.result.Output, r.result.Cached = output, hit
	return r.hook(postSuccess, r.def.Hooks.PostSuccess)
}

// converse runs every turn and returns the last one's answer.
func (r *run) converse(system string) (string, error) {
	instructions, err := r.serverInstructions()
	if err != nil {
		return "", err
	}
	system = paragraphs(system, instructions)
	if r.task.Chat != nil {
		system = paragraphs(system, r.task.Chat.Instructions)
	}
	if err := r.askServer(); err != nil {
		return "", err
	}
	r.checkRedacted("the message", []byte(r.task.Message))
	if err := r.checkInputs(); err != nil {
		return "", err
	}
	if r.inputIsPlaced {
		r.task.Inputs = nil
	}
	r.openInputs(system)
	r.system(system)
	r.loadChat()
	if r.task.Chat != nil && r.task.Chat.Compact {
		return r.compactChat()
	}
	turns := r.def.Turns
	if len(turns) == 0 {
		turns = []api.Turn{{}}
	}
	var answer string
	for i, spec := range turns {
		t := &turn{scope: &r.def.Scope, last: i == len(turns)-1}
		if spec.Clear {
			r.journal.addDerived(Step{Kind: StepClear})
			r.conv.clear(system != "")
		}
		if spec.Scoped() {
			t.scope = new(tools.TurnScope(spec))
			r.system(paragraphs(r.skillText(spec.Skills), r.turnIndex(spec)))
		}
		t.text = r.render(spec.Prompt)
		if r.renderErr != nil {
			return "", r.renderErr
		}
		if i == 0 {
			t.message = r.task.Message
			t.inputs = len(r.task.Inputs) > 0
		}
		answer, err = r.turn(t)
		if err != nil {
			return "", err
		}
		answer, err = r.catchUp(t, answer)
		if err != nil {
			return "", err
		}
	}
	return answer, nil
}

func (r *run) system(text string) {
	if text != "" {
		r.journal.addDerived(Step{Kind: StepSystem, Text: r.scrub(text)})
		r.conv.add(llm.Message{Role: llm.System, Content: text}, 0)
	}
}

// paragraphs joins the parts that are not empty with blank lines.
func paragraphs(parts ...string) string {
	var text string
	for _, part := range parts {
		if text != "" && part != "" {
			text += "\n\n"
		}
		text += part
	}
	return text
}

// finish journals how the attempt ended, and runs the hook for a failure.
func (r *run) finish(caller context.Context, err error) (Result, error) {
	if err == nil {
		err = r.journal.diverged
	}
	if err == nil && r.history.LeaveLast {
		r.result.Last = r.journal.drain()
	}
	if flushed := r.journal.flush(caller); flushed != nil {
		err = flushed
	}
	if err == nil {
		return r.result, nil
	}
	r.result.Output = ""
	if cause := context.Cause(caller); cause != nil {
		return r.result, cause
	}
	if errors.Is(err, ErrParked) {
		return r.result, err
	}
	err = secret.ScrubError(r.guardSideEffects(err), r.scrub)
	// An attempt that only retraced its journal to a recorded failure has nothing to add.
	if IsOutage(err) || !r.progressed && r.journal.lastFailure() != nil {
		return r.result, err
	}
	r.journal.addDurable(Step{Kind: StepFailure, Error: err.Error(), Rewind: rewinds(err)})
	r.vars["error"] = err.Error()
	hookErr := r.runHook(postError, r.def.Hooks.PostError)
	flushErr := r.journal.flush(caller)
	if failed := errors.Join(hookErr, flushErr); failed != nil {
		r.runner.Log.Warn("run failure not journalled", "agent", r.def.Name, "error", r.scrub(failed.Error()))
	}
	return r.result, err
}
