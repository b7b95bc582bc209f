package main

import (
	"maps"
	"slices"

	"leather/api"
	"leather/internal/spec/load/short"
)

// shortSchemas describes the short files: each kind's own fields, and the classic spellings of package short.
func shortSchemas() keys {
	tool := skillSchema().Properties["tools"].Items
	for _, key := range []string{"labels", "annotations", "required_env", "system_prompt_append", "extract"} {
		tool.Properties[key] = skillSchema().Properties[key]
	}
	curing := entry(api.KindCuring, nil)
	curing.Properties["output"].AnyOf[0].Properties["artifact"] = unneeded()
	loosenOutput(curing.Properties["output"].AnyOf[1].Items)
	all := keys{
		"agent": agentSchema(), "lifecycle": lifecycleSchema(), "curing": curing, "skill": skillSchema(), "tool": tool,
		"worker":  entry(api.KindWorker, keys{"type": {Enum: []any{"http_poll"}, Description: "Accepted, and not needed."}}),
		"toolset": entry(api.KindToolset, nil), "eval": entry(api.KindEval, nil),
		"mcp-servers": serversSchema(), "tannery": tannerySchema(),
	}
	for _, s := range all {
		s.Properties["version"] = unneeded()
	}
	return all
}

func unneeded() *schema { return scalar("Accepted, and not needed.") }

// entry describes a kind's spec beside its name, with some more keys.
func entry(kind string, more keys) *schema {
	s, metadata := shortFile.spec(kind), shortFile.object(shapeOf[api.Metadata]())
	for _, key := range []string{"name", "labels", "annotations"} {
		s.Properties[key] = metadata.Properties[key]
	}
	maps.Copy(s.Properties, more)
	s.Required = append(s.Required, "name")
	return s
}

// optional drops keys that the loader fills in from those that s requires.
func optional(s *schema, filled ...string) *schema {
	s.Required = slices.DeleteFunc(s.Required, func(key string) bool { return slices.Contains(filled, key) })
	return s
}

func enabled() *schema { return of("boolean", "False is suspend: true.") }

// agentSchema describes the front matter of an agent file.
func agentSchema() *schema {
	more, lifecycle := keys{"enabled": enabled()}, shortFile.spec(api.KindLifecycle)
	for _, key := range short.Scheduling {
		more[key] = lifecycle.Properties[key]
	}
	return entry(api.KindAgent, more)
}

func skillSchema() *schema {
	s := entry(api.KindSkill, nil)
	optional(s.Properties["tools"].Items, "type")
	return s
}

// loosenOutput lets an entry of a short file's outputs leave out its type.
func loosenOutput(s *schema) {
	optional(s, "type")
	s.Properties["notify"] = &schema{Types: []string{"array", "string"}, Description: "Notifiers to tell."}
	s.Properties["artifact"] = of("boolean", "Keep the answer as an artifact.")
}

func lifecycleSchema() *schema {
	job := func() *schema {
		s := entry(api.KindLifecycle, keys{
			"enabled": enabled(),
			"disable": {
				Types:       []string{"boolean", "array", "string"},
				Description: "True drops the file or instance. Beside instances, those to drop.",
			},
		})
		outputs := s.Properties["output"]
		loosenOutput(outputs.Items)
		s.Properties["output"] = either(outputs, outputs.Items.CloneSchemas())
		s.Properties["output"].Description = outputs.Description
		return s
	}
	s := job()
	s.Properties["instances"] = listOf(job())
	s.Properties["instances"].Description = "Jobs that each have a name, and replace the keys above."
	return optional(s, "name")
}

func serversSchema() *schema {
	server, variable := entry(api.KindMCPServer, nil), shortFile.object(shapeOf[api.Secret]())
	variable.Properties["name"] = scalar("The variable's name.")
	variable.Properties["value"] = scalar("Its value.")
	env := server.Properties["env"]
	server.Properties["env"] = either(env, listOf(variable))
	server.Properties["env"].Description = env.Description
	return object(keys{"servers": listOf(server)})
}

func tannerySchema() *schema {
	queue := optional(entry(api.KindQueue, keys{"poll_interval": unneeded()}), "name")
	queue.Type, queue.Types = "", []string{"object", "null"}
	return object(keys{
		"curing_dir":   of("string", "A directory of curings, relative to this file."),
		"hide_dir":     of("string", "Classic leather's directory of hides."),
		"artifact_dir": of("string", "A directory to which artifacts are written too."),
		"queues":       {Type: "object", AdditionalProperties: queue},
		"webhooks":     listOf(optional(entry(api.KindWebhook, nil), "name")),
		"routes":       listOf(optional(entry(api.KindRoute, nil), "name")),
	})
}
