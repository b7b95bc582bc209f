package server

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

func meta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

// coreVersions tells a Kubernetes client that there are no pods here.
func coreVersions(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, metav1.APIVersions{TypeMeta: meta("APIVersions"), Versions: []string{}})
}

func leatherGroup() metav1.APIGroup {
	name, v, _ := strings.Cut(api.Version, "/")
	only := metav1.GroupVersionForDiscovery{GroupVersion: api.Version, Version: v}
	return metav1.APIGroup{
		TypeMeta: meta("APIGroup"), Name: name, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only,
	}
}

func groups(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, metav1.APIGroupList{TypeMeta: meta("APIGroupList"), Groups: []metav1.APIGroup{leatherGroup()}})
}

func group(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, leatherGroup())
}

func kinds(w http.ResponseWriter, _ *http.Request) error {
	list := metav1.APIResourceList{TypeMeta: meta("APIResourceList"), GroupVersion: api.Version}
	for _, kind := range api.Kinds() {
		resource := metav1.APIResource{
			Name: kind.Plural(), SingularName: strings.ToLower(kind.Name), Kind: kind.Name,
			Verbs: []string{"get", "list", "watch"},
		}
		if !kind.Record {
			resource.Categories = []string{"all"}
		}
		list.APIResources = append(list.APIResources, resource)
	}
	return reply(w, http.StatusOK, list)
}
