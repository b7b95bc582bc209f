package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
)

func TestToolResultsArePaged(t *testing.T) {
	for name, c := range map[string]struct {
		paging agent.ResultPaging
		bytes  int
		want   string
	}{
		"not if they fit":            {agent.ResultPaging{Bytes: 100}, 5000, "xxx"},
		"if they crowd the context":  {agent.ResultPaging{}, 40000, "[HIDE id=result_1 source=look page=1/"},
		"in pages of the size set":   {agent.ResultPaging{Bytes: 1000}, 40000, "[HIDE id=result_1 source=look page=1/40 bytes=1000]"},
		"always, if that is enabled": {agent.ResultPaging{Always: true}, 5000, "[HIDE id=result_1 source=look page=1/2 bytes=3800]"},
		"unless they are one page":   {agent.ResultPaging{Always: true, Bytes: 5000}, 5000, "xxx"},
		"and never past the context": {
			agent.ResultPaging{Always: true, Bytes: 1 << 20}, 40000, "[HIDE id=result_1 source=look page=1/2 ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.onTool(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", c.bytes)) })
			r.script(use("look", "a"), say("done"))
			req := r.request(api.AgentSpec{Tuning: desk})
			req.Definition.ResultPaging = c.paging
			r.run(req)
			same(t, c.want, r.results()[0][:len(c.want)])
			same(t, strings.HasPrefix(c.want, "[HIDE"), strings.Contains(offered(r.lastRequest()), "hide_next"))
		})
	}
}
