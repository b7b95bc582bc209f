package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
)

// source is what one -f declares, or one Source that it leads to.
type source struct {
	*load.Result
	owner string
	// single is set for one file or stdin, which never prunes.
	single bool
	// of is the Source whose resources these are, or nil for a -f.
	of *api.Source
	// checkout is where the files lie if they have been fetched, or nil.
	checkout *checkout
}

func addFileFlag(cmd *cobra.Command, paths *[]string, usage string) {
	cmd.Flags().StringArrayVarP(paths, "filename", "f", nil, usage)
	addValueFlags(cmd)
}

const fileUsage = "A `PATH` to read: a directory, a file, or - for stdin. Can be repeated."

// fileReader reads the files that a command is given, and those that the settings name.
type fileReader struct {
	streams  *output.Streams
	settings *config.Settings
	// values are those of --values and --set.
	values givenValues
	// gitLogin lets a fetch use the credentials of the user. closers remove what has been fetched.
	gitLogin bool
	closers  *closerList
}

// read loads each -f once, and then the Sources with a path that they lead to. It reports a name that two of them declare.
func (r fileReader) read(paths []string) []source { return markDuplicates(r.readLocal(paths)) }

func (r fileReader) readLocal(paths []string) (sources []source) {
	var loader load.Loader
	for _, path := range paths {
		s := source{owner: api.OwnerStdin, single: true}
		if path != "-" {
			s.owner = filepath.Clean(path)
			if !filepath.IsAbs(path) {
				s.owner = filepath.Join(r.settings.WorkDir, path)
			}
			info, err := os.Stat(s.owner)
			s.single = err == nil && !info.IsDir()
		}
		switch {
		case slices.ContainsFunc(sources, func(other source) bool { return other.owner == s.owner }):
			continue
		case path == "":
			s.Result = &load.Result{Problems: []load.Problem{{File: "-f", Message: "the path is empty"}}}
		case path == "-" && len(r.values.of(path)) > 0:
			s.Result = &load.Result{Problems: []load.Problem{{File: s.owner, Message: "takes no values, as it is no pack"}}}
		case path == "-":
			s.Result = loader.Follow(load.Reader(api.OwnerStdin, r.streams.In, r.settings.WorkDir))
		default:
			s.Result = loader.Tree(s.owner, r.values.of(path)...)
		}
		sources = append(sources, s)
	}
	return withFollowed(sources)
}

// markDuplicates gives a source an error for each name that an earlier one declares.
func markDuplicates(sources []source) []source {
	declared := api.Set{}
	for _, s := range sources {
		for _, obj := range s.Objects {
			if first, at := declared[obj.Ref()], obj.Head().Origin; first != nil {
				message := fmt.Sprintf("%s is also declared by %s", obj.Ref(), placeOf(first.Head().Origin))
				if s.of != nil {
					message += fmt.Sprintf("; give %s a namePrefix of its own", s.of.Ref())
				}
				s.Problems = append(s.Problems, load.Problem{File: at.File, Line: at.Line, Message: message})
			}
			declared[obj.Ref()] = obj
		}
	}
	return sources
}

// withFollowed adds the Sources that the files lead to, but none for an owner that is there already.
func withFollowed(named []source) []source {
	sources := slices.Clone(named)
	for _, s := range named {
		for _, f := range s.Followed {
			owner := plan.OwnerOf(f.Source)
			switch {
			case slices.ContainsFunc(sources, func(other source) bool { return other.owner == owner }):
			case f.Result == nil:
				s.noteUnfollowed(f.Source, f.WhyNot)
			default:
				sources = append(sources, source{Result: f.Result, owner: owner, of: f.Source})
			}
		}
	}
	return sources
}

// noteUnfollowed says that a command leaves out the resources of a Source.
func (s source) noteUnfollowed(declared *api.Source, why string) {
	s.Notes = append(s.Notes, fmt.Sprintf("%s is not followed: %s", declared.Ref(), why))
}

// readClassic loads the workspace that the classic settings name, with config.yaml's notifiers.
func (r fileReader) readClassic() []source {
	s := r.settings
	return []source{
		{Result: load.Notifiers(s.ConfigFile, s.WorkDir), owner: api.OwnerSettings},
		{Result: new(load.Loader).Directories(s.Classic(), s.WorkDir), owner: api.OwnerDirectories},
	}
}

func objectsOf(sources []source) (objects []api.Object) {
	for _, s := range sources {
		objects = append(objects, s.Objects...)
	}
	return objects
}

func failed(sources []source) bool {
	return slices.ContainsFunc(sources, func(s source) bool { return len(s.Errors()) > 0 })
}

// crossCheck returns what is wrong between the sources' resources and those that are known besides.
func crossCheck(sources []source, known api.Set) (problems []load.Problem) {
	all := api.Set{}
	maps.Copy(all, known)
	maps.Copy(all, api.NewSet(objectsOf(sources)...))
	for _, s := range sources {
		problems = append(problems, load.Check(s.Result, all)...)
	}
	return problems
}

// report prints the sources' notes and problems, and then more. If there are errors, it returns one that counts them.
func report(streams *output.Streams, sources []source, more ...load.Problem) error {
	var problems []load.Problem
	for _, s := range sources {
		for _, note := range s.Notes {
			fmt.Fprintln(streams.ErrOut, "note:", note)
		}
		// A fault of a pack that is installed twice is told once.
		told := func(p load.Problem) bool { return slices.Contains(problems, p) }
		problems = append(problems, slices.DeleteFunc(slices.Clone(s.Problems), told)...)
	}
	if n := printProblems(streams, append(problems, more...)); n > 0 {
		return fmt.Errorf("found %s", output.Count(n, "error"))
	}
	return nil
}

// printProblems writes problems to stderr, and counts the errors. Scripts rely on the spacing.
func printProblems(streams *output.Streams, problems []load.Problem) (errors int) {
	for _, p := range problems {
		level, field := "warning", ""
		if !p.Warning {
			level = "error"
			errors++
		}
		if p.Key != "" {
			field = fmt.Sprintf(" field %q: ", p.Key)
		}
		fmt.Fprintf(streams.ErrOut, "%s: %s: %s%s\n", level, placeOf(api.Origin{File: p.File, Line: p.Line}), field, p.Message)
	}
	return errors
}

func placeOf(origin api.Origin) string {
	if origin.Line == 0 {
		return origin.File
	}
	return origin.File + ":" + strconv.Itoa(origin.Line)
}
