package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/work/ask"
)

const (
	maxRows   = 100
	pageBytes = 32 << 10
)

func (s *Service) addStatusTools() {
	addStatus(s, "resources", "List leather's resources, those that are not ready first, each with the reason.", s.resources)
	addStatus(s, "run", "Say where a run stands, or the work that a curing's tool stored, with its artifact once there is one.",
		s.readRun)
	addStatus(s, "artifact", "Read an artifact, which is the answer of a curing's run, a page at a time.", s.readArtifact)
	addStatus(s, "queues", "List the queues, the fullest first, with the items that wait, run or are dead.", s.queues)
}

func addStatus[In, Out any](s *Service, name, description string, read func(context.Context, *client.Client, In) (Out, error)) {
	tool := &mcp.Tool{
		Name: statusPrefix + name, Description: description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
	connectAndRead := func(ctx context.Context, in In) (out Out, err error) {
		c, done, err := s.connect(ctx)
		if err != nil {
			return out, err
		}
		defer done()
		return read(ctx, c, in)
	}
	mcp.AddTool(s.server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		out, err := connectAndRead(ctx, in)
		if err != nil {
			return nil, out, errors.New(s.brief(err.Error()))
		}
		return nil, out, nil
	})
}

type table[Row any] struct {
	Items   []Row `json:"items"`
	Omitted int   `json:"omitted,omitempty" jsonschema:"How many more there are."`
}

func tableOf[Row any](rows []Row) table[Row] {
	n := min(len(rows), maxRows)
	return table[Row]{Items: append([]Row{}, rows[:n]...), Omitted: len(rows) - n}
}

type resourceQuery struct {
	Kind string `json:"kind,omitempty" jsonschema:"Only this kind, such as agent or curing."`
	Name string `json:"name,omitempty" jsonschema:"Only those whose name holds this."`
}

type resourceRow struct {
	Resource string `json:"resource"`
	Ready    bool   `json:"ready"`
	Why      string `json:"why,omitempty" jsonschema:"What is wrong with it."`
	Tool     string `json:"tool,omitempty" jsonschema:"Its tool, if it is exposed."`
}

func (s *Service) resources(ctx context.Context, c *client.Client, q resourceQuery) (t table[resourceRow], err error) {
	kind := api.FindKind(q.Kind)
	if q.Kind != "" && (kind == nil || kind.Record) {
		return t, fmt.Errorf("there is no kind of resource %q", q.Kind)
	}
	stored, err := c.Resources(ctx)
	if err != nil {
		return t, err
	}
	offers, err := s.offers(ctx)
	if err != nil {
		return t, err
	}
	rows := map[api.Ref]resourceRow{}
	for ref, obj := range stored {
		rows[ref] = resourceRow{Resource: ref.String(), Ready: api.IsReady(obj), Why: s.brief(problemsOf(obj))}
	}
	for ref, o := range offers {
		row, known := rows[ref]
		if fault := o.unready(); fault != nil {
			row = resourceRow{Why: s.brief(fault.Error())}
		} else if ref.Kind == api.KindAgent && (!known || c.Offline()) {
			row = resourceRow{Ready: true} // it runs here, with no server
		} else if !known {
			row.Why = "no server has it; use leather serve -f, or leather apply"
		}
		row.Resource, row.Tool = ref.String(), toolName(ref)
		rows[ref] = row
	}
	maps.DeleteFunc(rows, func(ref api.Ref, _ resourceRow) bool {
		return kind != nil && ref.Kind != kind.Name || !strings.Contains(ref.Name, q.Name)
	})
	rank := map[bool]int{true: 1}
	return tableOf(slices.SortedFunc(maps.Values(rows), func(a, b resourceRow) int {
		return cmp.Or(rank[a.Ready]-rank[b.Ready], cmp.Compare(a.Resource, b.Resource))
	})), nil
}

// problemsOf returns the conditions that are not as they should be.
func problemsOf(obj api.Object) string {
	var all []string
	for _, c := range obj.CommonStatus().Conditions {
		if (c.Status == metav1.ConditionTrue) == (c.Type == api.Degraded) {
			all = append(all, c.Reason+": "+c.Message)
		}
	}
	return strings.Join(all, "; ")
}

type runQuery struct {
	ID string `json:"id" jsonschema:"A run's name, or the id that a curing's tool answered with."`
}

func (s *Service) readRun(ctx context.Context, c *client.Client, q runQuery) (outcome, error) {
	if q.ID == "" {
		return outcome{}, errors.New("the id is empty")
	}
	ref := api.Ref{Kind: api.KindHide, Name: q.ID}
	if strings.HasPrefix(q.ID, "run") {
		ref.Kind = api.KindRun
	}
	if err := checkVisible(ctx, c, ref); err != nil {
		return outcome{}, err
	}
	out, err := s.outcomeOf(ctx, c, ref)
	if out.State == string(ask.Queued) && c.Offline() {
		out.Why = "no server is running; start one with leather serve"
	}
	return out, err
}

type artifactQuery struct {
	ID     string `json:"id" jsonschema:"The artifact's name."`
	Offset int    `json:"offset,omitempty" jsonschema:"The byte to start at."`
}

type artifactPage struct {
	Curing  string `json:"curing"`
	Run     string `json:"run"`
	Content string `json:"content"`
	Next    int    `json:"next,omitempty" jsonschema:"The offset of the next page, if there is one."`
}

func (s *Service) readArtifact(ctx context.Context, c *client.Client, q artifactQuery) (p artifactPage, err error) {
	if q.ID == "" {
		return p, errors.New("the id is empty")
	}
	ref := api.Ref{Kind: api.KindArtifact, Name: q.ID}
	if err := checkVisible(ctx, c, ref); err != nil {
		return p, err
	}
	record, err := c.Get(ctx, ref)
	a, ok := record.(*api.Artifact)
	if !ok {
		return p, err
	}
	text := s.opts.Secrets.Scrub(a.Content)
	if q.Offset < 0 || q.Offset > len(text) {
		return p, fmt.Errorf("the offset must be from 0 to %d", len(text))
	}
	p = artifactPage{Curing: a.Curing, Run: a.Run, Content: text[q.Offset:]}
	if end := pageBytes; len(p.Content) > end {
		for end > pageBytes-utf8.UTFMax && !utf8.RuneStart(p.Content[end]) {
			end--
		}
		p.Content, p.Next = p.Content[:end], q.Offset+end
	}
	return p, nil
}

type queueRow struct {
	Name    string `json:"name"`
	Depth   int    `json:"depth"`
	Running int    `json:"running"`
	Dead    int    `json:"dead"`
}

func (s *Service) queues(ctx context.Context, c *client.Client, _ struct{}) (table[queueRow], error) {
	list, err := c.List(ctx, client.Query{Kind: api.FindKind(api.KindQueue)})
	var rows []queueRow
	for _, item := range list.Items {
		if q, ok := item.(*api.Queue); ok {
			rows = append(rows, queueRow{q.Name, q.Status.Depth, q.Status.Running, q.Status.Dead})
		}
	}
	slices.SortStableFunc(rows, func(a, b queueRow) int { return b.Depth - a.Depth })
	return tableOf(rows), err
}
