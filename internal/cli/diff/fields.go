package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
)

const (
	contextLines = 3
	hidden       = "[REDACTED]"
)

// field is one value of a resource. Two are compared by raw, and only shown is printed.
type field struct{ raw, shown string }

// fields maps paths such as spec.tools[search].http.url to their values.
type fields map[string]field

func encode(v any) []byte {
	data, _ := json.Marshal(v) // all of it was decoded from JSON
	return data
}

func same(a, b any) bool { return bytes.Equal(encode(a), encode(b)) }

// fieldsOf flattens the part of a resource that its file decides. obj may be nil.
func fieldsOf(obj api.Object) fields {
	f := fields{}
	if obj == nil {
		return f
	}
	head := obj.Head()
	for path, part := range map[string]any{
		"metadata.labels": head.Labels, "metadata.annotations": head.Annotations, "spec": obj.SpecValue(),
	} {
		var tree any
		decoder := json.NewDecoder(bytes.NewReader(encode(part)))
		decoder.UseNumber()
		if decoder.Decode(&tree) == nil && tree != nil {
			f.walk(path, tree, false)
		}
	}
	for _, path := range api.KindOf(obj).Sensitive {
		if v, ok := f[path]; ok {
			f[path] = field{v.raw, conceal(v.raw)}
		}
	}
	return f
}

// usersKeys matches the maps whose keys are users' own, and so may name credentials.
var usersKeys = regexp.MustCompile(`\.(headers|env|query|body|parameters|vars|args|annotations)$`)

func (f fields) walk(path string, v any, credential bool) {
	switch v := v.(type) {
	case map[string]any:
		if len(v) == 0 && path != "spec" {
			f[path] = field{"{}", "{}"}
		}
		for key, value := range v {
			f.walk(path+"."+key, value, usersKeys.MatchString(path) && secret.LooksSecret(key))
		}
	case []any:
		f.list(path, v)
	case string:
		shown := mask(v)
		if credential {
			shown = conceal(v)
		}
		f[path] = field{v, shown}
	default:
		text := string(encode(v))
		f[path] = field{text, text}
	}
}

// list keeps words on one line, and knows an item with a name by that, so that an insertion moves nothing else.
func (f fields) list(path string, items []any) {
	var words, names []string
	for _, item := range items {
		if word, ok := item.(string); ok && !strings.Contains(word, "\n") && !strings.HasSuffix(path, ".prompts") {
			words = append(words, word)
		}
		object, _ := item.(map[string]any)
		if name, ok := object["name"].(string); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(words) == len(items) {
		f[path] = field{string(encode(items)), wordList(words)}
		return
	}
	for i, item := range items {
		key := strconv.Itoa(i)
		if len(names) == len(items) {
			key = names[i]
		}
		f.walk(path+"["+key+"]", item, false)
	}
}

func wordList(words []string) string {
	shown := make([]string, len(words))
	for i, word := range words {
		shown[i] = mask(word)
		if i > 0 && secretFlag(words[i-1]) && !strings.HasPrefix(word, "-") {
			shown[i] = conceal(word)
		} else if word == "" || strings.ContainsAny(word, ", ") {
			shown[i] = strconv.Quote(shown[i])
		}
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

func secretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && secret.LooksSecret(word)
}

var (
	onlyReference = regexp.MustCompile(`^(\w+ )?\{\{[^{}]*\}\}$`)
	userInfo      = regexp.MustCompile(`(?i)(https?://|://[^\s/@:]*:)[^\s/]+@`)
	bearer        = regexp.MustCompile(`(?i)(\bBearer |Authorization: (?:Basic|token) )[\w.~+/=-]{8,}`)
	assignment    = regexp.MustCompile(`([\w-]+)=([^\s&"'{$?][^\s&"'?]*)`)
)

// conceal hides a credential, unless it only says where the value is read.
func conceal(value string) string {
	if value == "" || onlyReference.MatchString(value) {
		return value
	}
	return hidden
}

// mask hides the credentials that stand inside addresses and command lines.
func mask(text string) string {
	text = bearer.ReplaceAllString(userInfo.ReplaceAllString(text, "${1}"+hidden+"@"), "${1}"+hidden)
	return assignment.ReplaceAllStringFunc(text, func(pair string) string {
		if name, _, _ := strings.Cut(pair, "="); secret.LooksSecret(name) {
			return name + "=" + hidden
		}
		return pair
	})
}

// fieldLines returns the fields that differ, by path.
func fieldLines(before, after fields) (lines []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		was, had := before[path]
		now, has := after[path]
		label := console.OneLine(path)
		switch {
		case had == has && was.raw == now.raw:
		case had == has && was.shown == now.shown:
			lines = append(lines, "  "+label+": a hidden value changes")
		case strings.Contains(was.shown+now.shown, "\n"):
			lines = append(append(lines, "  "+label+":"), textLines(was.shown, now.shown)...)
		default:
			if had {
				lines = append(lines, "- "+label+": "+scalar(was.shown))
			}
			if has {
				lines = append(lines, "+ "+label+": "+scalar(now.shown))
			}
		}
	}
	if len(lines) == 0 && len(before) > 0 && len(after) > 0 {
		return []string{"  only the order of entries, or the type of a value, changes"}
	}
	return lines
}

func scalar(text string) string {
	if text == "" || text != strings.TrimSpace(text) {
		return strconv.Quote(text)
	}
	return console.Plain(text)
}

// textLines compares two texts line by line, and leaves out long stretches that are the same.
func textLines(was, now string) (lines []string) {
	whole := func(text string) string {
		if text == "" {
			return ""
		}
		return strings.TrimSuffix(console.Plain(text), "\n") + "\n"
	}
	was = whole(was)
	now = whole(now)
	diff, err := udiff.ToUnifiedDiff("", "", was, udiff.Lines(was, now), contextLines)
	if err != nil || len(diff.Hunks) == 0 {
		return []string{"    (only line ends change)"}
	}
	marks := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	for _, hunk := range diff.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, fmt.Sprintf("    … line %d", hunk.FromLine))
		}
		for _, line := range hunk.Lines {
			lines = append(lines, marks[line.Kind]+"   "+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}
