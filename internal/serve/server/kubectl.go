package server

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	semver "k8s.io/apimachinery/pkg/util/version"
	k8sversion "k8s.io/apimachinery/pkg/version"

	"leather/api"
	"leather/internal/base/version"
	"leather/internal/serve/wire"
	"leather/store"
)

// kubernetesRoute reports whether a Kubernetes client may be the caller, who reads an error only as a Status.
func kubernetesRoute(r *http.Request) bool {
	return under(r, "/apis") || under(r, "/api/v1") || under(r, "/openapi") || r.URL.Path == "/api" || r.URL.Path == "/version"
}

// serverVersion gives a semantic version even for a build that has none, as kubectl fails on any other.
func serverVersion(w http.ResponseWriter, _ *http.Request) error {
	v, err := semver.ParseSemantic(version.Version())
	if err != nil {
		v = semver.MustParseSemantic("0.0.0-dev")
	}
	return reply(w, http.StatusOK, k8sversion.Info{
		Major: strconv.Itoa(int(v.Major())), Minor: strconv.Itoa(int(v.Minor())), GitVersion: "v" + v.String(),
		GitCommit: version.Commit(),
		GoVersion: runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	})
}

const openAPIPath = "/openapi/v3" + wire.Prefix

func openAPIIndex(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, struct {
		Paths map[string]map[string]string `json:"paths"`
	}{map[string]map[string]string{wire.Prefix[1:]: {"serverRelativeURL": openAPIPath}}})
}

// openAPI says only that validation is the server's business. Without that,
// kubectl gives up on a write before it has sent it and been told to use leather apply.
func openAPI(w http.ResponseWriter, _ *http.Request) error {
	type (
		parameter struct {
			Name string `json:"name"`
			In   string `json:"in"`
		}
		operation struct {
			Kind       metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
			Parameters []parameter             `json:"parameters"`
		}
		document struct {
			OpenAPI string                          `json:"openapi"`
			Info    map[string]string               `json:"info"`
			Paths   map[string]map[string]operation `json:"paths"`
		}
	)
	group, v, _ := strings.Cut(api.Version, "/")
	paths := map[string]map[string]operation{}
	for _, kind := range api.Kinds() {
		paths[wire.Prefix+"/"+kind.Plural()+"/{name}"] = map[string]operation{
			"patch": {metav1.GroupVersionKind{Group: group, Version: v, Kind: kind.Name}, []parameter{{"fieldValidation", "query"}}},
		}
	}
	info := map[string]string{"title": "leather", "version": version.Version()}
	return reply(w, http.StatusOK, document{"3.0.0", info, paths})
}

// emptyOpenAPI does the same for an old kubectl: no bytes are a protobuf document with no schema.
func emptyOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	return nil
}

// coreEvent is an event as Kubernetes has it.
type coreEvent struct {
	Metadata       metav1.ObjectMeta `json:"metadata"`
	Object         api.Ref           `json:"involvedObject"`
	Type           string            `json:"type"`
	Reason         string            `json:"reason"`
	Message        string            `json:"message"`
	FirstTimestamp metav1.Time       `json:"firstTimestamp"`
	LastTimestamp  metav1.Time       `json:"lastTimestamp"`
	Component      string            `json:"reportingComponent"`
}

// coreEvents lists the newest events of one object, where kubectl describe looks for them.
func (s *Server) coreEvents(w http.ResponseWriter, r *http.Request) error {
	selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil {
		return Refuse(http.StatusBadRequest, "field selector: %v", err)
	}
	ref := query{fields: selector}.ref("involvedObject")
	if ref.Name == "" || flag(r, "watch") {
		return Refuse(http.StatusBadRequest, "only the events of one object are listed here; use kubectl get events")
	}
	events, err := s.opts.Store.Read(r.Context()).Events(ref, store.Page{Limit: defaultLimit})
	if err != nil {
		return err
	}
	list := wire.List[coreEvent]{APIVersion: "v1", Kind: "EventList", Items: make([]coreEvent, len(events))}
	for i, e := range events {
		at := metav1.NewTime(e.CreationTimestamp)
		list.Items[len(events)-1-i] = coreEvent{
			Metadata: metav1.ObjectMeta{Name: e.Name, CreationTimestamp: at}, Object: e.Object,
			Type: e.Type, Reason: e.Reason, Message: e.Message, FirstTimestamp: at, LastTimestamp: at, Component: "leather",
		}
	}
	return reply(w, http.StatusOK, list)
}
