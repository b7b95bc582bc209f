package builtin

import (
	"encoding/json"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

// recipe is a target of a makefile or the like, or a script of package.json.
type recipe struct {
	names []string
	// needs are the recipes that run before it, as written, and commands are its command lines.
	needs, commands string
}

var (
	recipeHeader = textx.LazyRegexp(`^([^\s#:=][^:=]*)::?((?:[^=;:][^;]*)?)(?:;(.*))?$`)
	recipeLine   = textx.LazyRegexp(`^[ \t]+[@+-]* *(?:cmd: )?(.+)$`)
	// shellCall matches what make hands to a shell as it reads, whatever the target.
	shellCall  = textx.LazyRegexp(`\$\(shell (.+)\)`)
	recipeWord = textx.LazyRegexp(`[\w./:-]+`)
)

// parseRecipes reads package.json, or a file in which a name and a colon stand above indented commands.
// What runs whatever the target is has no names.
func parseRecipes(text string) []recipe {
	var file struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(text), &file) == nil {
		var recipes []recipe
		for name, command := range file.Scripts {
			recipes = append(recipes, recipe{names: []string{name}, needs: "pre" + name + " post" + name, commands: command})
		}
		return recipes
	}
	recipes := []recipe{{}}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		if m := shellCall().FindStringSubmatch(line); m != nil {
			recipes[0].commands += m[1] + "\n"
		}
		if m := recipeHeader().FindStringSubmatch(line); m != nil {
			recipes = append(recipes, recipe{names: strings.Fields(m[1]), needs: m[2], commands: m[3] + "\n"})
		} else if m := recipeLine().FindStringSubmatch(line); m != nil {
			recipes[len(recipes)-1].commands += m[1] + "\n"
		}
	}
	return recipes
}

// commandsFor returns the command lines of the recipes that some arguments name, and of those that these name in turn.
// Where that cannot be told, it returns those of all.
func commandsFor(recipes []recipe, args []string) string {
	wanted := slices.Clone(args)
	isWanted := func(r recipe) bool {
		return slices.ContainsFunc(r.names, func(name string) bool { return slices.Contains(wanted, name) })
	}
	all := !slices.ContainsFunc(recipes, isWanted)
	var commands strings.Builder
	for rest := slices.Clone(recipes); ; {
		i := slices.IndexFunc(rest, func(r recipe) bool {
			return all || len(r.names) == 0 || isWanted(r) || strings.ContainsAny(strings.Join(r.names, ""), "%$")
		})
		if i < 0 {
			return commands.String()
		}
		r := rest[i]
		rest = slices.Delete(rest, i, i+1)
		commands.WriteString(r.commands + "\n")
		wanted = append(wanted, recipeWord().FindAllString(r.needs+" "+r.commands, -1)...)
		all = all || strings.Contains(r.needs, "$")
	}
}
