package wire

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/internal/work/search"
)

// Found is the reply to GET search. R is how a record is held.
type Found[R any] struct {
	Items    []Hit[R]        `json:"items"`
	Metadata metav1.ListMeta `json:"metadata"`
	// Unindexed counts the records whose words could not be searched yet. Each search indexes more of them, newest first.
	Unindexed int `json:"unindexed,omitempty"`
}

// Hit is a run, an artifact or a hide, with a piece of its text.
type Hit[R any] struct {
	Record  R             `json:"record"`
	Snippet []search.Part `json:"snippet"`
}
