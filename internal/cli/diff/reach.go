package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"leather/api"
)

// reach is one thing that a Curing or a Lifecycle does to the world.
type reach struct {
	// verb is as in "it VERB target", and secret is set if the target is given one.
	verb, target, secret string
	// approved says that a person sees it first, and inside that it stays within leather.
	approved, inside bool
	// output is the one that does it, or nil for a step.
	output *api.Output
}

func (a reach) isLike(b reach) bool {
	return a.verb == b.verb && a.target == b.target && a.secret == b.secret
}

// reachesOf returns all that some work does. withheld are the variables that a command inherits only if it names them.
func reachesOf(work api.Work, withheld []string) (all []reach) {
	add := func(one reach, secrets []string) {
		if one.verb != "" {
			all = append(all, one)
		}
		for _, secret := range secrets {
			all = append(all, reach{target: one.target, secret: secret})
		}
	}
	for _, step := range work.Steps {
		one := reach{target: targetOf(step), approved: step.Approve}
		switch step.Action() {
		case api.ActionRun:
			one.verb = "runs the command"
			add(one, slices.Concat(variablesIn(one.target), inherited(one.target, withheld)))
		case api.ActionHTTP:
			one.verb = "sends requests to"
			add(one, secretsOf(*step.HTTP))
		case api.ActionTool:
			add(one, variablesIn(string(step.Args)))
		}
	}
	for _, output := range work.Outputs {
		one := reachOf(output)
		one.output = &output
		add(one, secretsOf(output.Request))
	}
	return all
}

func reachOf(o api.Output) reach {
	switch o.Type {
	case api.OutputFile:
		return reach{verb: "writes to the file", target: o.Path}
	case api.OutputQueue:
		return reach{verb: "hands on to the queue", target: o.Queue, inside: true}
	case api.OutputNotify:
		return reach{verb: "tells", target: api.Ref{Kind: api.KindNotifier, Name: o.Backend}.String()}
	case api.OutputHTTP:
		return reach{verb: "delivers to", target: hostOf(o.Request)}
	}
	return reach{verb: "stores", target: "an artifact", inside: true}
}

// targetOf returns the command, the host, the tool or the agent of a step.
func targetOf(step api.Step) string {
	if step.HTTP != nil {
		return hostOf(*step.HTTP)
	}
	return cmp.Or(step.Run.String(), step.Tool, step.Agent)
}

var origin = regexp.MustCompile(`^(\w+://)?(?:[^/?#]*@)?([^/?#]*)`)

// hostOf leaves out the rest of the address, which may hold a key.
func hostOf(request api.Request) string {
	switch {
	case !request.URL.Secret.IsZero():
		return "the address in " + request.URL.String()
	case request.HostIsData():
		return "a host that data chooses"
	}
	parts := origin.FindStringSubmatch(request.URL.Text)
	return strings.TrimPrefix(parts[1], "https://") + parts[2]
}

func secretsOf(request api.Request) []string {
	secrets := variablesIn(string(request.Body))
	values := []api.Value{request.URL}
	for _, named := range []map[string]api.Value{request.Headers, request.Query} {
		for _, value := range named {
			values = append(values, value)
		}
	}
	for _, value := range values {
		secrets = append(secrets, variablesIn(value.Text)...)
		if !value.Secret.IsZero() {
			secrets = append(secrets, cmp.Or(value.Secret.Env, value.String()))
		}
	}
	slices.Sort(secrets)
	return secrets
}

var envPlaceholder = regexp.MustCompile(`\{\{\s*env[:.]\s*(\w+)\s*\}\}`)

// variablesIn returns those of the environment that a template reads.
func variablesIn(template string) (names []string) {
	for _, match := range envPlaceholder.FindAllStringSubmatch(template, -1) {
		names = append(names, match[1])
	}
	return names
}

func inherited(command string, withheld []string) []string {
	return slices.DeleteFunc(slices.Clone(withheld), func(name string) bool { return !strings.Contains(command, name) })
}
