package api

import (
	"fmt"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// FieldError is a fault in one field, such as spec.tools[0].name.
type FieldError struct {
	Path    string
	Message string
}

// Error implements error.
func (e FieldError) Error() string { return e.Path + ": " + e.Message }

const maxNameBytes = 253

// Validate returns every fault that obj has on its own, after [Default].
func Validate(obj Object) []FieldError {
	var c checker
	c.name("metadata.name", obj.Head().Name)
	c.labels("metadata.labels", obj.Head().Labels)
	walk("spec", reflect.ValueOf(obj.SpecValue()), c.tags)
	if spec, ok := obj.SpecValue().(interface{ validate(*checker) }); ok {
		spec.validate(&c)
	}
	return c.errs
}

// ValidateIn returns the faults that obj has beside the other resources of a catalog, except for [References] to missing ones.
func ValidateIn(obj Object, cat Catalog) []FieldError {
	c := checker{ref: obj.Ref()}
	if spec, ok := obj.SpecValue().(interface{ validateIn(*checker, Catalog) }); ok {
		spec.validateIn(&c, cat)
	}
	return c.errs
}

// CheckQueueName says why work cannot be sent to a queue of that name.
func CheckQueueName(name string) error {
	if strings.HasPrefix(name, "@") {
		return fmt.Errorf("queue %q: names that start with @ are kept for leather's own queues", name)
	}
	if fault := nameFault(name); fault != "" {
		return fmt.Errorf("queue %q: the name %s", name, fault)
	}
	return nil
}

func nameFault(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "is required"
	case len(name) > maxNameBytes:
		return fmt.Sprintf("is longer than %d bytes", maxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		return "holds a control character"
	case name == "." || name == "..":
		return "cannot be . or .."
	}
	return ""
}

type checker struct {
	// ref is the resource, in [ValidateIn].
	ref  Ref
	errs []FieldError
}

func (c *checker) fail(path, format string, args ...any) {
	c.errs = append(c.errs, FieldError{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (c *checker) tags(path string, f Field, v reflect.Value) {
	if v.IsZero() {
		if f.Required {
			c.fail(path, "is required")
		}
		return
	}
	v = reflect.Indirect(v)
	if v.CanInt() && v.Int() < 0 && f.Key != "maxRepeats" && f.Key != "priority" || v.CanFloat() && !(v.Float() >= 0) {
		c.fail(path, "cannot be negative")
	}
	if len(f.Enum) == 0 {
		return
	}
	values, ok := v.Interface().([]string)
	if !ok {
		values = []string{v.String()}
	}
	for _, value := range values {
		if !slices.Contains(f.Enum, value) {
			c.fail(path, "%q is not one of %s", value, strings.Join(f.Enum, ", "))
		}
	}
}

func (c *checker) name(path, name string) {
	if fault := nameFault(name); fault != "" {
		c.fail(path, "%s", fault)
	}
}

// queue checks a queue name that may be unset.
func (c *checker) queue(path, name string) {
	if name == "" {
		return
	}
	if err := CheckQueueName(name); err != nil {
		c.fail(path, "%v", err)
	}
}

var placeholder = regexp.MustCompile(`\{\{(.*?)\}\}`)

// queuePattern checks a queue name that may hold placeholders.
func (c *checker) queuePattern(path, name string) {
	c.queue(path, name)
	if strings.HasPrefix(name, "{{") {
		c.fail(path, "needs text before {{, such as review/{{hide_id}}")
	}
}

// queueTemplate checks a queue name that may hold only the two id placeholders.
func (c *checker) queueTemplate(path, name string) {
	c.queuePattern(path, name)
	for _, m := range placeholder.FindAllStringSubmatch(name, -1) {
		if m[1] != "hide_id" && m[1] != "correlation_id" {
			c.fail(path, "%s is neither {{hide_id}} nor {{correlation_id}}", m[0])
		}
	}
}

// url checks an address that may be unset or hold placeholders.
func (c *checker) url(path, address string) {
	if address == "" || strings.Contains(address, "{{") {
		return
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		c.fail(path, "must be a URL that starts with http:// or https://")
	}
}

// oneOf checks that exactly one of two keys of the spec is set.
func (c *checker) oneOf(a string, hasA bool, b string, hasB bool) {
	switch {
	case hasA && hasB:
		c.fail("spec."+b, "cannot be set together with %s", a)
	case !hasA && !hasB:
		c.fail("spec."+a, "is required, unless %s is set", b)
	}
}

// use is a field that only some variants of a spec honour.
type use struct {
	key string
	set bool
}

// unused fails each field that is set although this variant has no use for it.
func (c *checker) unused(path, variant string, fields ...use) {
	for _, f := range fields {
		if f.set {
			c.fail(path+"."+f.key, "has no effect with %s", variant)
		}
	}
}

// needed fails each field that this variant lacks.
func (c *checker) needed(path, variant string, fields ...use) {
	for _, f := range fields {
		if !f.set {
			c.fail(path+"."+f.key, "is required with %s", variant)
		}
	}
}

func (c *checker) labels(path string, labels map[string]string) {
	for key, value := range labels {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
			c.fail(path+"."+key,
				"a label's key and value are up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
		}
	}
}

// glob checks a tool's name or glob.
func (c *checker) glob(field, glob string) {
	if _, err := path.Match(glob, ""); err != nil || glob == "" {
		c.fail(field, "%q is neither a tool's name nor a glob", glob)
	}
}

func (c *checker) globs(field string, globs []string) {
	for i, glob := range globs {
		c.glob(fmt.Sprintf("%s[%d]", field, i), glob)
	}
}

func (c *checker) temperature(t *float64) {
	if t != nil && *t > 2 {
		c.fail("spec.temperature", "must be from 0 to 2")
	}
}
