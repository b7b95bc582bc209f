package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
)

var formats = []string{"wide", "json", "yaml", "name", "content"}

// printer writes objects in the format of -o.
type printer struct {
	streams   *output.Streams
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
		return p.streams.Encode(p.format, obj)
	case "name":
		_, err := fmt.Fprintln(p.streams.Out, obj.Ref())
		return err
	case "content":
		return p.content(ctx, obj)
	}
	return p.many(ctx, []api.Named{obj})
}

func (p *printer) many(ctx context.Context, objects []api.Named) (err error) {
	switch {
	case p.format == "json" || p.format == "yaml":
		return p.streams.Encode(p.format, wire.List[api.Named]{
			APIVersion: "v1", Kind: "List", Items: append([]api.Named{}, objects...),
		})
	case !p.tabular():
		for _, obj := range objects {
			if err := p.one(ctx, obj); err != nil {
				return err
			}
		}
		return nil
	}
	var tables []string
	for _, same := range byKind(objects) {
		rows := p.newRows(api.FindKind(same[0].Head().Kind), same, false)
		for _, obj := range same {
			rows.addObject(obj)
		}
		tables = append(tables, rows.String())
	}
	_, err = io.WriteString(p.streams.Out, strings.Join(tables, "\n"))
	return err
}

// byKind splits objects wherever the kind changes.
func byKind(objects []api.Named) (groups [][]api.Named) {
	for i, obj := range objects {
		if i == 0 || obj.Head().Kind != objects[i-1].Head().Kind {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], obj)
	}
	return groups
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
	if output.IsTerminal(p.streams.RawOut) {
		_, err = fmt.Fprintln(p.streams.Out, strings.TrimSuffix(string(data), "\n"))
	} else {
		_, err = p.streams.RawOut.Write(data)
	}
	return err
}

// rows is a table of one kind.
type rows struct {
	output.Table
	columns   []api.Column
	qualified bool
	last      map[string][]string
}

func (p *printer) newRows(kind *api.Kind, objects []api.Named, watching bool) *rows {
	r := &rows{qualified: p.qualified, last: map[string][]string{}}
	r.columns = slices.DeleteFunc(server.Columns(kind, objects, watching), func(c api.Column) bool {
		return c.Wide && p.format != "wide"
	})
	var header []string
	for _, c := range r.columns {
		header = append(header, c.Name)
	}
	if p.tabular() && !p.noHeaders {
		r.Add(header...)
	}
	return r
}

// addObject appends an object's row, unless that is the same as its last.
func (r *rows) addObject(obj api.Named) {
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
		r.Add(row...)
	}
}
