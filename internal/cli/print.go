package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
)

var formats = []string{"wide", "json", "yaml", "name", "content"}

// printer writes objects in the format of -o.
type printer struct {
	*env
	client    *client.Client
	format    string
	noHeaders bool
	// qualified puts the kind before each name.
	qualified bool
}

func (p *printer) tabular() bool { return p.format == "" || p.format == "wide" }

func (p *printer) one(ctx context.Context, obj api.Named) error {
	switch p.format {
	case "json", "yaml":
		return p.encode(obj)
	case "name":
		_, err := fmt.Fprintln(p.out, obj.Ref())
		return err
	case "content":
		return p.content(ctx, obj)
	}
	return p.many(ctx, []api.Named{obj})
}

func (p *printer) many(ctx context.Context, objects []api.Named) (err error) {
	switch {
	case p.format == "json" || p.format == "yaml":
		return p.encode(wire.List[api.Named]{APIVersion: "v1", Kind: "List", Items: append([]api.Named{}, objects...)})
	case !p.tabular():
		for _, obj := range objects {
			if err == nil {
				err = p.one(ctx, obj)
			}
		}
		return err
	}
	var tables []string
	for _, same := range byKind(objects) {
		rows := p.newRows(api.FindKind(same[0].Head().Kind), same, false)
		for _, obj := range same {
			rows.add(obj)
		}
		tables = append(tables, rows.String())
	}
	_, err = io.WriteString(p.out, strings.Join(tables, "\n"))
	return err
}

// byKind splits objects wherever the kind changes.
func byKind(objects []api.Named) (runs [][]api.Named) {
	for i, obj := range objects {
		if i == 0 || obj.Head().Kind != objects[i-1].Head().Kind {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], obj)
	}
	return runs
}

func (p *printer) encode(v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	data := []byte(plain(text.String()))
	if err == nil && p.format == "yaml" {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = p.stdout.Write(data)
	}
	return err
}

func (e *env) printJSONLine(v any) error {
	data, err := textx.MarshalJSON(v)
	if err == nil {
		_, err = fmt.Fprintf(e.out, "%s\n", data)
	}
	return err
}

// content writes the bytes of a hide or an artifact: exactly, unless they go to a terminal.
func (p *printer) content(ctx context.Context, obj api.Named) (err error) {
	var data []byte
	switch o := obj.(type) {
	case *api.Artifact:
		data = []byte(o.Content)
	case *api.Hide:
		if data, err = p.client.Content(ctx, o.Name, o.SizeBytes); err != nil {
			return err
		}
	default:
		return usagef("only hides and artifacts have content")
	}
	if isTerminal(p.stdout) {
		_, err = fmt.Fprintln(p.out, strings.TrimSuffix(string(data), "\n"))
	} else {
		_, err = p.stdout.Write(data)
	}
	return err
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// rows is a table of one kind.
type rows struct {
	table
	columns   []api.Column
	qualified bool
	last      map[string][]string
}

func (p *printer) newRows(kind *api.Kind, objects []api.Named, watching bool) *rows {
	r := &rows{qualified: p.qualified, last: map[string][]string{}}
	r.columns = slices.DeleteFunc(server.Columns(kind, objects, watching), func(c api.Column) bool { return c.Wide && p.format != "wide" })
	var header []string
	for _, c := range r.columns {
		header = append(header, c.Name)
	}
	if p.tabular() && !p.noHeaders {
		r.table.add(header...)
	}
	return r
}

// add appends an object's row, unless that is the same as its last.
func (r *rows) add(obj api.Named) {
	var row []string
	now := time.Now()
	for _, c := range r.columns {
		row = append(row, c.Value(obj, now))
	}
	if r.qualified {
		row[0] = obj.Ref().String()
	}
	if !slices.Equal(r.last[row[0]], row) {
		r.last[row[0]] = row
		r.table.add(row...)
	}
}
