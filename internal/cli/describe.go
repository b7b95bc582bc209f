package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
)

const (
	describedEvents  = 15
	describedRecords = 10
	describedBytes   = 8 << 10
)

func describeCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:               "describe KIND[/NAME]...",
		Short:             "Show a resource's spec, status, file and events, and why it is not ready",
		Example:           "leather describe curing/triage\nleather describe artifact/ID",
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return describe(ctx, e.streams, c, args)
		}),
	}
}

func describe(ctx context.Context, streams *output.Streams, c *client.Client, args []string) error {
	t, err := parseTarget(args)
	if err != nil {
		return err
	}
	objects, missing := fetch(ctx, c, t.refs)
	for _, kind := range t.kinds {
		list, err := c.List(ctx, client.Query{Kind: kind, Limit: describedRecords})
		if err != nil {
			return err
		}
		objects = append(objects, list.Items...)
		if list.More {
			defer fmt.Fprintf(streams.ErrOut, "There are more %s than these %d newest.\n", kind.Plural(), describedRecords)
		}
	}
	if len(objects) == 0 && missing == nil {
		fmt.Fprintf(streams.ErrOut, "No %s in %s.\n", args[0], c.Where())
	}
	for i, obj := range objects {
		d := description{client: c}
		d.describe(ctx, obj)
		if d.err != nil {
			return d.err
		}
		if i > 0 {
			fmt.Fprint(streams.Out, "\n\n")
		}
		fmt.Fprint(streams.Out, d.String())
		if artifact, ok := obj.(*api.Artifact); ok && artifact.Content != "" {
			fmt.Fprint(streams.Out, "\nContent:\n")
			streams.PrintMarkdown(artifact.Content, "  ")
		}
	}
	return missing
}

// description is the text for one object, and what went wrong in making it.
type description struct {
	strings.Builder
	client *client.Client
	err    error
}

func (d *description) field(name, value string) {
	if value != "" {
		fmt.Fprintf(d, "%-12s %s\n", name+":", console.OneLine(value))
	}
}

func (d *description) section(title, body string) {
	if body != "" {
		fmt.Fprintf(d, "\n%s:\n%s\n", title, output.Indent(body, "  "))
	}
}

func (d *description) outline(title string, v any, without ...string) {
	text, err := output.Outline(v, without...)
	d.err = errors.Join(d.err, err)
	d.section(title, text)
}

func (d *description) describe(ctx context.Context, named api.Named) {
	head := named.Head()
	d.field("Name", head.Name)
	d.field("Kind", head.Kind)
	if !head.CreationTimestamp.IsZero() {
		d.field("Created", head.CreationTimestamp.Local().Format(time.DateTime)+" ("+output.Ago(head.CreationTimestamp)+")")
	}
	envelope := []string{"apiVersion", "kind", "metadata", "content"}
	switch obj := named.(type) {
	case api.Object:
		d.resource(ctx, obj)
	case *api.Artifact:
		d.outline("Lineage", obj, envelope...)
	case *api.Hide:
		d.outline("Details", obj, envelope...)
		d.content(ctx, obj)
	case *api.Run:
		d.outline("Details", obj, envelope...)
		if obj.Agent == "" {
			d.steps(ctx, obj)
		} else {
			d.children(ctx, obj)
		}
		d.ratings(ctx, obj)
	default:
		d.outline("Details", obj, envelope...)
	}
}

// content shows what a model reads of a hide, which for plain text is its content.
func (d *description) content(ctx context.Context, hide *api.Hide) {
	doc, err := d.client.Document(ctx, hide.Name)
	d.err = errors.Join(d.err, err)
	d.section("Unreadable", doc.Error)
	d.section("Warnings", strings.Join(doc.Warnings, "\n"))
	text := textx.Head(doc.Text, describedBytes)
	if !doc.Converted {
		d.section("Content", text)
		if len(text) < len(doc.Text) {
			fmt.Fprintf(d, "\nThese are the first %d of %d bytes; leather get %s -o content prints all.\n",
				len(text), hide.SizeBytes, hide.Ref())
		}
		return
	}
	d.section("Derived text", text)
	fmt.Fprintf(d, "\nA model reads %d bytes of text and %s; leather get %s -o content prints the original, %s.\n",
		len(doc.Text), output.Count(doc.Images, "picture"), hide.Ref(), doc.MediaType)
}

func (d *description) children(ctx context.Context, run *api.Run) {
	list, err := d.client.List(ctx, client.Query{Kind: api.FindKind(api.KindRun), Fields: "parent=" + run.Name})
	d.err = errors.Join(d.err, err)
	if err != nil || len(list.Items) == 0 {
		return
	}
	children := output.NewTable("RUN", "NAME", "PHASE", "TOKENS")
	for _, item := range slices.Backward(list.Items) {
		child := item.(*api.Run)
		children.Add(child.Name, child.Subagent.Name, string(child.Phase), strconv.FormatInt(child.Usage.Total(), 10))
	}
	d.section("Subagents", children.String())
}

func (d *description) resource(ctx context.Context, obj api.Object) {
	head, status := obj.Head(), obj.CommonStatus()
	d.field("Labels", labels.Set(head.Labels).String())
	d.field("Annotations", labels.Set(head.Annotations).String())
	d.field("File", placeOf(head.Origin))
	d.field("Via", head.Origin.Via)
	for _, patch := range head.Origin.Patches {
		d.field("Patch", patch)
	}
	d.field("Owner", head.Origin.Owner)
	d.field("Commit", head.Origin.Commit)
	if head.Generation > 0 {
		d.field("Generation", strconv.FormatInt(head.Generation, 10))
	}
	if !api.IsReady(obj) {
		fmt.Fprintf(d, "\n%s\n", whyNotReady(obj))
	}
	if c := status.Condition(api.Progressing); c != nil && api.IsReady(obj) && c.Reason != api.ReasonRolledOut {
		fmt.Fprintf(d, "\n%s: %s\n", obj.Ref(), c.Message)
	}
	if head.Origin.SyncError != "" {
		fmt.Fprintf(d, "\n%s is on its last good spec: %s\n", obj.Ref(), head.Origin.SyncError)
	}
	d.section("Warnings", strings.Join(head.Origin.Warnings, "\n"))
	d.outline("Spec", obj.SpecValue())
	d.outline("Status", obj.StatusValue(), "observedGeneration", "conditions", "waitingFor", "groups", "nodes")
	conditions := output.NewTable("TYPE", "STATUS", "REASON", "SINCE", "MESSAGE")
	for _, c := range status.Conditions {
		conditions.Add(c.Type, string(c.Status), c.Reason, output.Ago(c.LastTransitionTime.Time), c.Message)
	}
	d.section("Conditions", conditions.String())
	if len(status.Nodes) > 0 {
		nodes := output.NewTable("NODE", "READY", "REASON", "MESSAGE")
		for _, n := range status.Nodes {
			nodes.Add(n.Name, n.Ready, n.Reason, n.Message)
		}
		d.section("Nodes", nodes.String())
	}
	if curing, ok := obj.(*api.Curing); ok && len(curing.Status.Groups) > 0 {
		groups := output.NewTable("GROUP", "ITEMS", "SINCE")
		for _, g := range curing.Status.Groups {
			groups.Add(g.Key, fmt.Sprintf("%d of %d", g.Size, curing.Spec.CollectSize), output.Ago(g.Since))
		}
		d.section("Waiting groups", groups.String())
	}
	if a, ok := obj.(*api.Agent); ok && a.Spec.Rollout != nil {
		stages, err := stagesOf(ctx, d.client, a.Ref())
		d.err = errors.Join(d.err, err)
		d.section("Rollout", stages)
	}
	if _, remembers := api.WorkOf(obj); remembers {
		d.state(ctx, obj.Ref())
	}
	list, err := d.client.List(ctx, eventsOf(obj.Ref(), describedEvents))
	d.err = errors.Join(d.err, err)
	if err != nil || len(list.Items) == 0 {
		return
	}
	events := output.NewTable("WHEN", "TYPE", "REASON", "MESSAGE")
	for _, item := range slices.Backward(list.Items) {
		event := item.(*api.Event)
		events.Add(output.Ago(event.CreationTimestamp), event.Type, event.Reason, event.Message)
	}
	d.section("Events", events.String())
}

// whyNotReady is one sentence. The message of Ready already leads to the root cause.
func whyNotReady(obj api.Object) string {
	ready := obj.CommonStatus().Condition(api.Ready)
	switch {
	case ready == nil:
		return obj.Ref().String() + " has no status yet"
	case strings.HasPrefix(ready.Message, "waits for "):
		return obj.Ref().String() + " " + ready.Message
	}
	return obj.Ref().String() + " is not ready: " + ready.Message
}
