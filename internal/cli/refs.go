package cli

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/serve/client"
)

func kindNames() (names []string) {
	for _, kind := range api.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

func parseKind(name string) (*api.Kind, error) {
	if kind := api.FindKind(name); kind != nil {
		return kind, nil
	}
	hint := textx.Suggest(name, kindNames())
	if hint == "" {
		hint = "; the kinds are " + strings.Join(kindNames(), ", ")
	}
	return nil, usagef("there is no kind %q%s", name, hint)
}

// parseKinds reads KIND[,KIND], where "all" is every kind of resource.
func parseKinds(list string) (kinds []*api.Kind, err error) {
	for name := range strings.SplitSeq(list, ",") {
		if name == "all" {
			kinds = append(kinds, slices.DeleteFunc(api.Kinds(), func(k *api.Kind) bool { return k.Record })...)
			continue
		}
		kind, err := parseKind(name)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// target is what arguments name: either whole kinds, or single objects.
type target struct {
	kinds []*api.Kind
	refs  []api.Ref
}

// parseTarget reads KIND[,KIND] [NAME...] or KIND/NAME... A name may hold slashes of its own.
func parseTarget(args []string) (t target, err error) {
	if len(args) == 0 {
		return t, usagef("give KIND NAME or KIND/NAME; the kinds are %s", strings.Join(kindNames(), ", "))
	}
	if strings.Contains(args[0], "/") {
		for _, arg := range args {
			kindName, name, ok := strings.Cut(arg, "/")
			if !ok {
				return t, usagef("%q is not KIND/NAME, as the first argument is", arg)
			}
			kind, err := parseKind(kindName)
			if err != nil {
				return t, err
			}
			t.refs = append(t.refs, api.Ref{Kind: kind.Name, Name: name})
		}
	} else {
		t.kinds, err = parseKinds(args[0])
		if err != nil || len(args) == 1 {
			return t, err
		}
		for _, kind := range t.kinds {
			for _, name := range args[1:] {
				t.refs = append(t.refs, api.Ref{Kind: kind.Name, Name: name})
			}
		}
		t.kinds = nil
	}
	if slices.ContainsFunc(t.refs, func(ref api.Ref) bool { return ref.Name == "" }) {
		return t, usagef("a name cannot be empty")
	}
	return t, err
}

// parseRefs is parseTarget for a command that needs names.
func parseRefs(args []string) ([]api.Ref, error) {
	t, err := parseTarget(args)
	if err == nil && len(t.refs) == 0 {
		err = usagef("give a name too, as in %s/NAME", strings.ToLower(t.kinds[0].Name))
	}
	return t.refs, err
}

// recordRef reads ID or KIND/ID.
func recordRef(kind, arg string) api.Ref {
	if prefix, id, ok := strings.Cut(arg, "/"); ok && api.FindKind(prefix) == api.FindKind(kind) {
		arg = id
	}
	return api.Ref{Kind: kind, Name: arg}
}

// selected returns the objects that arguments name, or those of their kinds that a label selector picks.
func selected(ctx context.Context, c *client.Client, args []string, selector string, all bool) (refs []api.Ref, err error) {
	if selector == "" && !all {
		return parseRefs(args)
	}
	t, err := parseTarget(args)
	if err == nil && len(t.refs) > 0 {
		err = usagef("give either names, or a kind with --selector or --all")
	}
	if err != nil {
		return nil, err
	}
	for _, kind := range t.kinds {
		list, err := c.List(ctx, client.Query{Kind: kind, Labels: selector})
		if err != nil {
			return nil, err
		}
		for _, obj := range list.Items {
			if kind.Record || obj.Head().UID != "" {
				refs = append(refs, obj.Ref())
			}
		}
	}
	if len(refs) == 0 {
		return nil, &client.Error{Code: http.StatusNotFound, Message: "nothing matches"}
	}
	return refs, nil
}
