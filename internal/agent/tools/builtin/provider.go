// Package builtin is the file, web and program tools that leather carries out
// itself, and the guards around them. Where a call may work is the
// [tools.Workspace] of its context.
package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/textx"
)

// Provider carries out the tools. It is safe for concurrent use.
type Provider struct {
	opts Options
	// lookup and dial are how fetch_page reaches the network.
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	// checkSandbox is [sandbox.Check], and enforceable holds the policies that have passed it.
	checkSandbox func(sandbox.Policy, string) error
	enforceable  sync.Map
	// withTimeout starts a program's time.
	withTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)
	// writing keeps one run's edit from undoing another's.
	writing sync.Mutex
}

// New returns a kit, which holds nothing that needs closing.
func New(o Options) *Provider {
	return &Provider{
		opts: o, lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext,
		checkSandbox: sandbox.Check, withTimeout: context.WithTimeout,
	}
}

// Tools returns the tools, for [tools.Bench.Offer].
func (k *Provider) Tools() []tools.Builtin {
	return slices.Concat(k.fileTools(), k.webTools(), k.programTools())
}

// UsesFiles reports whether a tool is one of those that need the work directory.
func (k *Provider) UsesFiles(name string) bool {
	return slices.ContainsFunc(slices.Concat(k.fileTools(), k.programTools()), func(t tools.Builtin) bool { return t.Name == name })
}

// resources returns every resource whose secrets and files are guarded.
func (k *Provider) resources(ctx context.Context) (all []api.Object, err error) {
	if k.opts.Stored != nil {
		if all, err = k.opts.Stored(ctx); err != nil {
			return nil, fmt.Errorf("read the stored resources: %w", err)
		}
	}
	for _, kind := range api.Kinds() {
		all = append(all, k.opts.Catalog.List(kind.Name)...)
	}
	return all, nil
}

// withheld returns the variables that hold leather's own secrets. It has their
// values scrubbed too, as a tool may come across them in an env file.
func (k *Provider) withheld() []string {
	names := append(tools.Withheld(k.opts.Catalog), k.opts.Settings().Guarded.SecretVariables...)
	for _, obj := range k.opts.Catalog.List(api.KindNotifier) {
		spec := obj.(*api.Notifier).Spec
		names = append(names, spec.Token.Env, spec.URL.Secret.Env)
	}
	for _, name := range names {
		k.opts.Secrets.Remember(os.Getenv(name))
	}
	return names
}

// argument is a property of a tool's schema.
type argument struct {
	name     string
	required bool

	Type        string    `json:"type"`
	Description string    `json:"description,omitempty"`
	Items       *argument `json:"items,omitempty"`
}

func required(name, description string) argument {
	return argument{name: name, required: true, Type: "string", Description: description}
}

func optional(name, jsonType, description string) argument {
	return argument{name: name, Type: jsonType, Description: description}
}

// define completes a tool with its schema, and a Call that decodes the arguments into T.
func define[T any](b tools.Builtin, call func(context.Context, T) (string, error), arguments ...argument) tools.Builtin {
	schema := struct {
		Type       string              `json:"type"`
		Properties map[string]argument `json:"properties"`
		Required   []string            `json:"required,omitempty"`
	}{Type: "object", Properties: map[string]argument{}}
	for _, a := range arguments {
		if schema.Properties[a.name] = a; a.required {
			schema.Required = append(schema.Required, a.name)
		}
	}
	b.Schema, _ = json.Marshal(schema) // It holds only strings.
	b.Call = func(ctx context.Context, raw json.RawMessage) (string, error) {
		var given map[string]*json.RawMessage
		var args T
		err := errors.Join(json.Unmarshal(raw, &given), json.Unmarshal(raw, &args))
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			name, _, _ := strings.Cut(wrong.Field, ".")
			return "", fmt.Errorf("argument %q must be of type %s", name, schema.Properties[name].typeName())
		} else if err != nil {
			return "", fmt.Errorf("read the arguments: %w", err)
		}
		for _, name := range schema.Required {
			if given[name] == nil {
				return "", fmt.Errorf("argument %q is required", name)
			}
		}
		return call(ctx, args)
	}
	return b
}

func (a argument) typeName() string {
	if a.Items != nil {
		return a.Type + " of " + a.Items.Type
	}
	return a.Type
}

// whole reads an optional count, which small models also send as "5" or 5.0. It is 0 if absent.
func whole(name string, n json.Number, most int) (int, error) {
	if n == "" {
		return 0, nil
	}
	f, err := n.Float64()
	if err != nil || f < 0 || f > float64(most) || f != float64(int(f)) {
		return 0, fmt.Errorf("%s must be a whole number from 1 to %d, not %s", name, most, n)
	}
	return int(f), nil
}

// cut scrubs text before it shortens it, so that no half of a secret is left.
func (k *Provider) cut(text string, limit int) (_ string, shortened bool) {
	text = strings.ToValidUTF8(k.opts.Secrets.Scrub(text), "\uFFFD")
	return textx.Head(text, limit), len(text) > limit
}
