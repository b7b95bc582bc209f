package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/work/ask"
	"leather/internal/work/intake"
)

// origin is the kind and the source of the hides that tools store.
const origin = "mcp"

var errNotExposed = errors.New("it is not exposed")

// outcome is where a piece of work stands.
type outcome struct {
	ID       string `json:"id" jsonschema:"What to give to leather_run."`
	State    string `json:"state" jsonschema:"Queued, Running, Waiting, Parked, Succeeded, Failed, Cancelled or Dropped."`
	Why      string `json:"why,omitempty" jsonschema:"Why it failed or waits."`
	Run      string `json:"run,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Revision string `json:"revision,omitempty"`
	Tokens   int64  `json:"tokens,omitempty"`
	Artifact string `json:"artifact,omitempty"`
	Answer   string `json:"answer,omitempty" jsonschema:"The artifact's content."`
	Output   any    `json:"output,omitempty" jsonschema:"The answer as a value, if it is a JSON object or array."`
	Next     int    `json:"next,omitempty" jsonschema:"If the answer is cut short, the offset to give to leather_artifact."`
}

// submit stores text for a Curing, and waits a while. Once stored, the work is the server's, whatever becomes of the call.
func (s *Service) submit(ctx context.Context, ref api.Ref, text string, tell func(string)) (*mcp.CallToolResult, error) {
	c, done, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	held, err := whyHeld(ctx, c, ref)
	if err != nil {
		return nil, fmt.Errorf("nothing was stored: %w", err)
	}
	req := intake.Request{Content: []byte(text), Kind: origin, Source: origin, EventType: origin, Curing: ref.Name}
	req.AskedBy = callerIn(ctx).Name
	receipt, err := c.Ingest(ctx, req, false)
	if _, refused := errors.AsType[*client.Error](err); refused {
		return nil, fmt.Errorf("nothing was stored: %w", err)
	}
	if err != nil {
		return nil, err
	}
	tell("stored as " + receipt.HideID)
	out := outcome{ID: receipt.HideID, State: string(ask.Queued), Why: s.brief(held)}
	if held == "" {
		out = s.await(ctx, c, receipt.HideID, tell)
	}
	summary := out.Answer
	switch api.Phase(out.State) {
	case api.Failed, api.Cancelled, ask.Dropped:
		return nil, fmt.Errorf("%s %s: %s", cmp.Or(out.Run, out.ID), strings.ToLower(out.State), out.Why)
	case api.Succeeded:
		if out.Next > 0 {
			summary += fmt.Sprintf("\n[Cut short. Read on with leather_artifact: id %s, offset %d.]", out.Artifact, out.Next)
		}
	default:
		summary = fmt.Sprintf("The work is stored, and not done yet (%s). Ask leather_run about the id %s.", out.summary(), out.ID)
	}
	result := textResult(summary)
	result.StructuredContent = out
	return result, nil
}

func (o outcome) summary() string { return strings.TrimSuffix(o.State+": "+o.Why, ": ") }

// whyHeld says why a Curing's work would have to wait, if it would. It fails if nothing is there to ever take the work.
func whyHeld(ctx context.Context, c *client.Client, ref api.Ref) (why string, err error) {
	obj, err := c.Get(ctx, ref)
	if client.IsNotFound(err) {
		return "", fmt.Errorf("%s does not have it; start leather serve -f on its directory, or add it with leather apply", c.Where())
	}
	if err != nil {
		return "", err
	}
	curing, ok := obj.(*api.Curing)
	if !ok || !api.IsExposed(curing) {
		return "", fmt.Errorf("as %s has it, %w", c.Where(), errNotExposed)
	}
	if c.Offline() {
		return fmt.Sprintf("no server is running on %s; start one with leather serve", c.Where()), nil
	}
	if ready := curing.Status.Condition(api.Ready); ready != nil && ready.Status == metav1.ConditionFalse {
		return fmt.Sprintf("%s is not ready (%s): %s", ref, ready.Reason, ready.Message), nil
	}
	return "", nil
}

// errEnough stops the following of work that has not ended.
var errEnough = errors.New("enough is known")

// await returns where a hide's work stands when it ends or needs a person, or when the wait is over.
func (s *Service) await(ctx context.Context, c *client.Client, hide string, tell func(string)) outcome {
	waiting, cancel := context.WithTimeout(ctx, s.opts.Wait)
	defer cancel()
	last, _ := c.FollowWork(waiting, hide, true, func(o ask.Outcome) error { // However that ends, the work is stored.
		if o.State == api.Parked {
			return errEnough
		}
		tell(o.Summary())
		return nil
	})
	out, err := s.describe(ctx, c, hide, last.Leg)
	if err != nil {
		out.Why = s.brief(err.Error())
	}
	return out
}

// outcomeOf takes a run, or a hide for its newest run.
func (s *Service) outcomeOf(ctx context.Context, c *client.Client, ref api.Ref) (outcome, error) {
	if ref.Kind == api.KindRun {
		return s.describe(ctx, c, ref.Name, ask.Leg{Run: ref.Name})
	}
	now, err := c.FollowWork(ctx, ref.Name, true, func(ask.Outcome) error { return errEnough })
	if err != nil && !errors.Is(err, errEnough) {
		return outcome{}, err
	}
	return s.describe(ctx, c, ref.Name, now.Leg)
}

// describe adds what a leg's run and its artifact say. A leg with no state takes that of its run.
func (s *Service) describe(ctx context.Context, c *client.Client, id string, leg ask.Leg) (outcome, error) {
	out := outcome{ID: id, State: string(leg.State), Why: s.brief(leg.Why)}
	if leg.Run == "" {
		return out, nil
	}
	record, err := c.Get(ctx, api.Ref{Kind: api.KindRun, Name: leg.Run})
	if err != nil {
		return out, err
	}
	run := record.(*api.Run)
	if leg.State == "" {
		out.State, out.Why = string(run.Phase), s.brief(run.Error)
	}
	out.Run, out.Artifact = run.Name, run.Artifact
	out.Agent, out.Revision, out.Tokens = run.Agent, run.Revision, run.Usage.Total()
	if run.Artifact == "" {
		return out, nil
	}
	p, err := s.readArtifact(ctx, c, artifactQuery{ID: run.Artifact})
	out.Answer, out.Next = p.Content, p.Next
	text := strings.TrimSpace(p.Content)
	if p.Next == 0 && json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "{[") {
		out.Output = json.RawMessage(text)
	}
	return out, err
}
