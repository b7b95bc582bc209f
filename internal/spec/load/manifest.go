package load

import (
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// manifests reads the documents of one file.
type manifests struct {
	*node.Report
	filler *pack.Filler
	decls  []*short.Decl
	// ours is set by a document that is meant for leather, well written or not.
	ours bool
	// scraps are the lines of documents that are nobody's manifest.
	otherDocuments []int
}

// readManifests reports whether text is ours, in which case r holds its
// problems. expected says that it should be: it was before, or was named.
func readManifests(text string, expected bool, values *pack.Values, r *node.Report) (decls []*short.Decl, ours bool) {
	mentioned := strings.Contains(text, api.Version)
	if !expected && !strings.Contains(text, "leather") && (!strings.Contains(text, "kind") || !strings.Contains(text, "spec")) {
		return nil, false
	}
	m := manifests{Report: r, filler: values.Filler(text, r)}
	if mentioned && !r.Failed() && strings.HasSuffix(r.File, ".json") {
		node.CheckJSON(text, r)
	}
	if !r.Failed() {
		for _, doc := range node.Parse(text, false, r) {
			m.document(doc)
		}
	}
	if !m.ours && !expected {
		return nil, mentioned && r.Failed()
	}
	for _, line := range m.otherDocuments {
		r.Errorf(line, "", "this is no manifest: it needs apiVersion: %s and a kind", api.Version)
	}
	return m.decls, true
}

func (m *manifests) document(doc *yaml.Node) {
	version, kindName := node.String(node.Get(doc, "apiVersion")), node.String(node.Get(doc, "kind"))
	kind := api.FindKind(kindName)
	items := node.Get(doc, "items")
	if node.IsList(doc) {
		items = doc
	}
	switch {
	case items != nil && (kindName == "" || strings.HasSuffix(kindName, "List")):
		for _, item := range node.Items(items) {
			m.document(item)
		}
	case version == api.Version:
		m.ours = true
		m.resource(doc, kind)
	case strings.HasPrefix(version, "leather/") || kind != nil && node.Get(doc, "spec") != nil && nearMiss(version):
		m.ours = true
		line := doc.Line
		if n := node.Get(doc, "apiVersion"); n != nil {
			line = n.Line
		}
		m.Errorf(line, "apiVersion", "must be %s", api.Version)
	case version == "" || kindName == "":
		m.otherDocuments = append(m.otherDocuments, doc.Line)
	}
}

// nearMiss tells a slip from the apiVersion of another project, several of
// which have a kind named Agent or Route.
func nearMiss(version string) bool {
	version = strings.ToLower(version)
	return version == "" || version == "v1" || strings.Contains(version, "leather") ||
		len(version) < 2*len(api.Version) && levenshtein.ComputeDistance(version, api.Version) <= 2
}

func (m *manifests) resource(doc *yaml.Node, kind *api.Kind) {
	if kind == nil || kind.Record {
		m.badKind(doc, kind)
		return
	}
	if kind.Name == api.KindSource {
		m.parsePatches(doc)
	}
	if !m.filler.Fill(doc) {
		return
	}
	envelope := node.Move(doc, "apiVersion", "kind", "metadata", "spec", "status")
	spec := node.Get(envelope, "spec")
	for key := range node.Pairs(doc) {
		hint := textx.Suggest(key.Value, []string{"apiVersion", "kind", "metadata", "spec"})
		if hint == "" {
			hint = "; a manifest has apiVersion, kind, metadata and spec"
		}
		m.Errorf(key.Line, key.Value, "is unknown%s", hint)
	}
	// A file cut short before its spec must not replace a good one with defaults.
	if node.IsNull(spec) && !kind.OptionalSpec && len(doc.Content) == 0 {
		m.Errorf(doc.Line, "spec", "is required; write spec: {} for all the defaults")
	}
	d := node.Decoder{Report: m.Report}.Decode(kind.Name, doc.Line, node.Get(envelope, "metadata"), spec)
	m.decls = append(m.decls, &short.Decl{Decl: d})
}

// parsePatches parses those that are written as strings, as Flux has them, so that no value becomes part of their YAML.
func (m *manifests) parsePatches(source *yaml.Node) {
	for _, entry := range node.Items(node.Get(node.Get(source, "spec"), "patches")) {
		patch := node.Get(entry, "patch")
		if node.String(patch) == "" {
			continue
		}
		inner := &node.Report{}
		docs := node.Parse(patch.Value, false, inner)
		for _, p := range inner.Problems {
			m.Errorf(patch.Line+p.Line, "patch", "%s", p.Message)
		}
		if len(docs) == 1 {
			*patch = *node.OnLine(docs[0], patch.Line)
		}
	}
}

func (m *manifests) badKind(doc *yaml.Node, record *api.Kind) {
	var names []string
	for _, k := range api.Kinds() {
		if !k.Record {
			names = append(names, k.Name)
		}
	}
	switch n := node.Get(doc, "kind"); {
	case node.String(n) == "":
		m.Errorf(doc.Line, "kind", "is required, and is one of %s", strings.Join(names, ", "))
	case record != nil:
		m.Errorf(n.Line, "kind", "%s is a record, which only leather writes", record.Name)
	default:
		m.Errorf(n.Line, "kind", "%q is not one of %s%s", n.Value, strings.Join(names, ", "), textx.Suggest(n.Value, names))
	}
}
