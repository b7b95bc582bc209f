// Package api defines leather's resources and records: their fields, defaults
// and validation. The Go types are the only schema; see [Fields].
package api

import (
	"strings"
	"time"
)

// Version is the apiVersion of every resource and record.
const Version = "leather/v1"

// Header is the envelope that resources and records share.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   `json:"metadata"`
}

// Metadata identifies an object. Users write the name, labels and
// annotations; the store sets the rest.
type Metadata struct {
	Name              string            `json:"name" required:"true" doc:"Unique within the kind, and case-sensitive."`
	Labels            map[string]string `json:"labels,omitempty" doc:"Pairs that -l selects by."`
	Annotations       map[string]string `json:"annotations,omitempty" doc:"Free-form notes, stored as given."`
	UID               string            `json:"uid,omitempty" doc:"Set by leather; differs after a delete and a new apply."`
	Generation        int64             `json:"generation,omitempty" doc:"Set by leather; rises when the spec changes."`
	ResourceVersion   int64             `json:"resourceVersion,omitempty,string" doc:"Set by leather; rises with every write."`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero" doc:"Set by leather."`
	Suspended         bool              `json:"suspended,omitempty" doc:"Set by leather suspend, cleared by leather resume."`
	Triggers          int64             `json:"triggers,omitempty" doc:"Raised by leather trigger."`
	Origin            Origin            `json:"origin,omitzero" doc:"Set by leather; where the resource came from."`
}

// Origin says where a resource was declared and who owns it.
type Origin struct {
	Owner     string   `json:"owner,omitempty" doc:"The owning source: an absolute path, source:, git: or skills: and a Source's name, or a word for the settings or stdin."`
	Transient bool     `json:"transient,omitempty" doc:"It runs only while a server names its source."`
	TakenFrom string   `json:"takenFrom,omitempty" doc:"The source that --force took it from, and that cannot take it back."`
	Commit    string   `json:"commit,omitempty" doc:"The commit that a git Source applied it from."`
	File      string   `json:"file,omitempty" doc:"The file that declares it."`
	Line      int      `json:"line,omitempty" doc:"The line where it starts."`
	Via       string   `json:"via,omitempty" doc:"The Source that named its file, if that is synced as a part of the owner."`
	Patches   []string `json:"patches,omitempty" doc:"The patches that changed it, in order."`
	BaseDir   string   `json:"baseDir,omitempty" doc:"Where its relative paths resolve and its programs run."`
	Warnings  []string `json:"warnings,omitempty" doc:"What loading warned about, each with file:line."`
	SyncError string   `json:"syncError,omitempty" doc:"Why the spec is the last good one and not the file's."`
}

// The owners that are not paths.
const (
	// OwnerDirectories owns what is found in the [Directories] of the settings.
	OwnerDirectories = "classic"
	OwnerSettings    = "settings"
	OwnerStdin       = "stdin"
	// OwnerSkills, then a Source's name, owns what that Source finds in its skill directories.
	OwnerSkills = "skills:"
	// OwnerGit, then a Source's name, owns what that Source finds in its repository.
	OwnerGit = "git:"
	// OwnerSource, then a Source's name, owns what that Source makes of a path with values, patches or a prefix.
	OwnerSource = "source:"
)

// Head returns the envelope itself, so that any resource or record can hand it out.
func (h *Header) Head() *Header { return h }

// Ref returns the object's kind and name.
func (h *Header) Ref() Ref { return Ref{Kind: h.Kind, Name: h.Name} }

// Ref names one object.
type Ref struct {
	Kind string `json:"kind" doc:"Its kind, such as Curing."`
	Name string `json:"name" doc:"Its name."`
}

// String returns the form used on the command line, such as curing/triage.
func (r Ref) String() string { return strings.ToLower(r.Kind) + "/" + r.Name }

// Named is any resource or record.
type Named interface {
	Head() *Header
	Ref() Ref
}

// Object is a resource of any kind.
type Object interface {
	Named
	// SpecValue returns a pointer to the kind's spec.
	SpecValue() any
	// StatusValue returns a pointer to the kind's whole status.
	StatusValue() any
	// CommonStatus returns the part of the status that all kinds have.
	CommonStatus() *Status
	// Copy returns an object whose header and status can be changed freely.
	// The spec's maps and slices are shared and must be left alone.
	Copy() Object
}

// Resource is a resource of one kind. Its status type embeds [Status].
type Resource[Spec, KindStatus any] struct {
	Header
	Spec   Spec       `json:"spec"`
	Status KindStatus `json:"status,omitzero"`
}

// SpecValue implements [Object].
func (r *Resource[S, T]) SpecValue() any { return &r.Spec }

// StatusValue implements [Object].
func (r *Resource[S, T]) StatusValue() any { return &r.Status }

// CommonStatus implements [Object].
func (r *Resource[S, T]) CommonStatus() *Status {
	return r.StatusValue().(interface{ common() *Status }).common()
}

// Copy implements [Object].
func (r *Resource[S, T]) Copy() Object {
	c := *r
	status := c.CommonStatus()
	status.Conditions = append([]Condition(nil), status.Conditions...)
	return &c
}

// Catalog looks up resources. What it returns is shared: do not change it.
type Catalog interface {
	// Get returns the resource, or nil.
	Get(Ref) Object
	// List returns the resources of a kind, sorted by name.
	List(kind string) []Object
}

// Lookup returns the named resource with its own type, or nil.
func Lookup[T Object](c Catalog, kind, name string) T {
	found, _ := c.Get(Ref{Kind: kind, Name: name}).(T)
	return found
}

// All returns the resources of a catalog, kind by kind.
func All(c Catalog) []Object {
	var all []Object
	for _, kind := range Kinds() {
		if !kind.Record {
			all = append(all, c.List(kind.Name)...)
		}
	}
	return all
}

// IsSuspended reports whether the spec or the command line suspends obj.
func IsSuspended(obj Object) bool {
	s, ok := obj.SpecValue().(interface{ suspended() bool })
	return obj.Head().Suspended || ok && s.suspended()
}

// IsInactive reports whether obj's status says that no server names its source.
func IsInactive(obj Object) bool {
	ready := obj.CommonStatus().Condition(Ready)
	return ready != nil && ready.Reason == ReasonSourceInactive
}

// Suspension is embedded in the specs of the kinds that run something.
type Suspension struct {
	Suspend bool `json:"suspend,omitempty" doc:"Stop what this resource runs. Work in flight ends, and waiting work stays."`
}

func (s *Suspension) suspended() bool { return s.Suspend }
