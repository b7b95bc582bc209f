package cli

import (
	"context"

	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/spec/load"
	"leather/internal/work/intake"
)

func (e *env) warn(warnings ...string)                 { e.streams.Warn(warnings...) }
func (e *env) columns() int                            { return e.streams.Columns() }
func (e *env) printAnswer(text string) error           { return e.streams.PrintAnswer(text) }
func (e *env) printJSONLine(v any) error               { return e.streams.PrintJSONLine(v) }
func (e *env) noServer() error                         { return noServer(e.settings) }
func (e *env) readFiles(paths []string) []source       { return e.files().read(paths) }
func (e *env) readSkillDirs() *load.Result             { return e.files().readSkillDirs() }
func (e *env) readInput(args []string) ([]byte, error) { return e.files().readInput(args) }
func (e *env) routeByFiles(req *intake.Request, paths []string) error {
	return e.files().routeByFiles(req, paths)
}
func (e *env) report(sources []source) error         { return report(e.streams, sources) }
func (e *env) printProblems(problems []load.Problem) { printProblems(e.streams, problems) }
func (e *env) connect(ctx context.Context, need access, wantServer bool) (*client.Client, error) {
	return e.connector().connect(ctx, need, wantServer)
}

var (
	count      = output.Count
	isTerminal = output.IsTerminal
	isDevice   = output.IsDevice
	wantsColor = output.WantsColor
)
