package short

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/internal/spec/load/node"
)

var (
	// jsonComment and lastComma match a string too, so that nothing inside one is taken for either.
	jsonComment = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|//.*|/\*(?s:.*?)\*/`)
	lastComma   = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|,\s*[]}]`)
	// editorVariable matches ${NAME}, ${env:NAME} and ${NAME:-default}, and whatever else stands in such braces.
	editorVariable = regexp.MustCompile(`\$\{(?:(?:env:)?(\w+)(:-[^}]*)?|[^}]*)\}`)
)

// EditorDir returns the project of an editor's list of MCP servers, which is where its programs run.
func EditorDir(path string) string {
	dir := filepath.Dir(path)
	if name := filepath.Base(dir); name == ".vscode" || name == ".cursor" {
		return filepath.Dir(dir)
	}
	return dir
}

// editorServers reads an editor's .mcp.json, and returns the document that an mcp-servers.yaml would have in its place.
func editorServers(text string, r *node.Report) []*yaml.Node {
	text = plainJSON(text)
	node.CheckJSON(text, r)
	if r.Failed() {
		return nil
	}
	servers := node.List(1)
	found := false
	for _, doc := range node.Parse(text, true, r) {
		for key, list := range node.Pairs(doc) {
			if key.Value != "mcpServers" && key.Value != "servers" || !node.IsMap(list) {
				continue
			}
			found = true
			for name, server := range node.Pairs(list) {
				if !node.IsMap(server) {
					r.Errorf(name.Line, name.Value, "must be an object with a command or a url")
					continue
				}
				translateServer(name, server, r)
				servers.Content = append(servers.Content, server)
			}
		}
	}
	if !found {
		r.Errorf(1, "", `expected {"mcpServers": {NAME: {"command": …}}}, or the same with "servers"`)
	}
	return []*yaml.Node{node.Map(1, node.Scalar("servers", 1), servers)}
}

// plainJSON removes the comments and the last commas that VS Code allows, and keeps each line where it is.
func plainJSON(text string) string {
	text = jsonComment.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
	return lastComma.ReplaceAllStringFunc(text, func(match string) string { return strings.TrimPrefix(match, ",") })
}

func translateServer(name, server *yaml.Node, r *node.Report) {
	server.Line = name.Line
	if kind := node.Take(server, "type"); kind != nil {
		if strings.HasPrefix(strings.ToLower(kind.Value), "streamable") {
			kind.Value = "http"
		}
		node.Set(server, "transport", kind)
	}
	if disabled := node.Take(server, "disabled"); disabled != nil {
		node.Set(server, "suspend", disabled)
	}
	if file := node.Take(server, "envFile"); file != nil {
		r.Errorf(file.Line, "envFile", `is read only by an editor; name each variable in env, as "NAME": "${NAME}"`)
	}
	// With no args, a command would be split at its spaces.
	if node.IsNull(node.Get(server, "args")) {
		node.Set(server, "args", node.List(name.Line))
	}
	for key, value := range node.Pairs(server) {
		expandVariables(key.Value, value, r)
	}
	if dir := node.Take(server, "cwd"); dir != nil {
		node.Set(server, "work_dir", dir)
	}
	node.Set(server, "name", name)
}

// expandVariables spells an editor's variables as leather does, in all the values under n.
func expandVariables(key string, n *yaml.Node, r *node.Report) {
	for _, child := range n.Content {
		expandVariables(key, child, r)
	}
	n.Value = editorVariable.ReplaceAllStringFunc(n.Value, func(typed string) string {
		m := editorVariable.FindStringSubmatch(typed)
		name := m[1]
		fallback, hasDefault := strings.CutPrefix(m[2], ":-")
		switch name {
		case "":
			r.Errorf(n.Line, key, "only an editor can fill in %s; write ${NAME} for a variable of the environment", typed)
			return typed
		case "workspaceFolder":
			return EditorDir(r.File)
		case "workspaceFolderBasename":
			return filepath.Base(EditorDir(r.File))
		case "pathSeparator":
			return string(filepath.Separator)
		case "userHome":
			name = "HOME"
		}
		value := os.Getenv(name)
		switch {
		case value == "" && hasDefault:
			return fallback
		case key != "command" && key != "cwd":
			return "{{env:" + name + "}}"
		case value == "":
			r.Errorf(n.Line, key, "needs the variable %s, which is not set", name)
		}
		return value
	})
}
