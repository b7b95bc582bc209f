package server_test

import (
	"testing"

	"leather/api"
	"leather/internal/serve/server"
)

func TestARevisionHasItsContentBeforeAControllerStoresIt(t *testing.T) {
	f := setup(t, &server.Live{})
	f.apply(manifest("Model", "default", `{"provider":"echo"}`), agent("sorter", "Sort."))
	ref := api.Ref{Kind: api.KindAgent, Name: "sorter"}
	early, err := f.client.Rollout(t.Context(), ref, true)
	f.check(err)
	if len(early.Revisions) != 1 || early.Revisions[0].Content == nil {
		t.Fatalf("the revisions are %+v", early.Revisions)
	}
	f.equal("Sort.", early.Revisions[0].Content.Agent.SystemPrompt)
}
