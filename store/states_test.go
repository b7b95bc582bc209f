package store

import (
	"testing"
	"time"

	"leather/api"
)

func TestOnlyAKeyOrTheStateOfADeletedResourceExpires(t *testing.T) {
	s, err := Location{Dir: t.TempDir()}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	kept := &api.Curing{Header: api.NewHeader(api.KindCuring, "kept")}
	gone := api.Ref{Kind: api.KindCuring, Name: "gone"}
	value := []byte(`{"a":1}`)
	states := []State{{Owner: kept.Ref(), Value: value}, {Owner: kept.Ref(), Key: "k", Value: value}, {Owner: gone, Value: value}}
	edit := func(Reader) (Edit, error) {
		return Edit{Put: []api.Object{kept}, Effects: Effects{States: states}}, nil
	}
	if err := s.EditResources(t.Context(), edit); err != nil {
		t.Fatal(err)
	}
	for _, after := range []time.Duration{StateLifetime - time.Hour, StateLifetime + time.Hour} {
		if _, err := s.Expire(t.Context(), Retention{}, s.Now().Add(after)); err != nil {
			t.Fatal(err)
		}
		for i, state := range states {
			got, err := s.Read(t.Context()).State(state.Owner, state.Key)
			if want := i == 0 || after < StateLifetime; (got != nil) != want || err != nil {
				t.Errorf("after %s, %s has %q for the key %q: %v", after, state.Owner, got, state.Key, err)
			}
		}
	}
}
