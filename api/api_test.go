package api

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// eachField visits the fields of every struct of this package that t can hold.
func eachField(path string, t reflect.Type, visit func(path string, f Field)) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[Header]().PkgPath() {
		return
	}
	for _, f := range Fields(t) {
		visit(path+"."+f.Key, f)
		eachField(path+"."+f.Key, f.Type, visit)
	}
}

func TestEveryFieldHasADoc(t *testing.T) {
	envelope := map[string]bool{"apiVersion": true, "kind": true, "metadata": true, "spec": true, "status": true}
	for _, kind := range Kinds() {
		if kind.Doc == "" {
			t.Errorf("%s has no doc", kind.Name)
		}
		eachField(kind.Name, reflect.TypeOf(kind.New("x")), func(path string, f Field) {
			if f.Doc == "" && !envelope[strings.TrimPrefix(path, kind.Name+".")] {
				t.Errorf("%s has no doc", path)
			}
		})
	}
}

func TestEveryDefaultParsesAndIsValid(t *testing.T) {
	for _, kind := range Kinds() {
		eachField(kind.Name, reflect.TypeOf(kind.New("x")), func(path string, f Field) {
			if f.Default == "" {
				return
			}
			var c checker
			v := reflect.New(f.Type).Elem()
			err := setDefault(v, f.Default)
			c.tags(path, f, v)
			if err != nil || len(c.errs) > 0 {
				t.Errorf("%s: default %q: %v %v", path, f.Default, err, c.errs)
			}
		})
	}
}

func TestTheSmallestSpecsAreValidOnceDefaulted(t *testing.T) {
	specs := map[string]string{
		KindAgent: `{"systemPrompt":"p"}`, KindLifecycle: `{"agent":"a","schedule":"@daily"}`, KindCuring: `{"agent":"a","queue":"q"}`,
		KindWorker: `{"path":"in","output":{"queue":"q"}}`, KindToolset: `{"tools":["a__b"]}`, KindSkill: `{}`,
		KindMCPServer: `{"command":"c"}`, KindModel: `{}`, KindQueue: `{}`, KindWebhook: `{"source":"s","secret":{"env":"S"}}`,
		KindRoute: `{"match":{"source":"s"},"hideKind":"k","curing":"c"}`, KindNotifier: `{"type":"slack","url":{"env":"U"}}`,
		KindSource: `{"path":"p"}`, KindChannel: `{"notifier":"n","allow":["1"]}`,
		KindEval: `{"agent":"a","cases":[{"name":"c","expect":{"contains":["x"]}}]}`,
	}
	for _, kind := range Kinds() {
		obj, ok := kind.New("x").(Object)
		if !ok {
			continue
		}
		if err := json.Unmarshal([]byte(specs[kind.Name]), obj.SpecValue()); err != nil {
			t.Fatalf("%s: %v", kind.Name, err)
		}
		Default(obj)
		if faults := Validate(obj); len(faults) > 0 {
			t.Errorf("%s: %v", kind.Name, faults)
		}
	}
}

func TestAnExplicitZeroIsNotDefaulted(t *testing.T) {
	c := &Curing{Spec: CuringSpec{TimeoutSeconds: new(0)}}
	Default(c)
	if *c.Spec.TimeoutSeconds != 0 || *c.Spec.CollectTimeoutSeconds != 900 {
		t.Errorf("timeouts = %d and %d, want 0 and 900", *c.Spec.TimeoutSeconds, *c.Spec.CollectTimeoutSeconds)
	}
}

// fill sets everything under v to a value other than zero.
func fill(v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	case *json.RawMessage:
		*target = json.RawMessage(`{"a":1}`)
	case *JSONTemplate:
		*target = JSONTemplate(`{"a":"{{input}}"}`)
	case *Command:
		target.Args = []string{"a", "b"}
	case *Value:
		target.Secret.Env = "NAME"
	case *any:
		*target = "text"
	default:
		fillKind(v)
	}
}

func fillKind(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString("é <\n1.10")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case kind == reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && f.Tag.Get("json") != "-" {
				fill(v.Field(i))
			}
		}
	}
}

func TestEveryKindSurvivesJSONAndFillsItsColumns(t *testing.T) {
	for _, kind := range Kinds() {
		empty, full := kind.New("x"), kind.New("x")
		fill(reflect.ValueOf(full).Elem())
		full.Head().Kind = kind.Name
		if approval, ok := empty.(*Approval); ok {
			approval.Arguments = json.RawMessage(`{}`) // a call always has them
		}
		for _, want := range []Named{empty, full} {
			data, err := json.Marshal(want)
			if err != nil {
				t.Fatal(err)
			}
			got, err := Decode(data)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", kind.Name, diff)
			}
		}
		for _, column := range kind.Columns {
			if column.Value(full, time.Now()) == "" {
				t.Errorf("%s: column %s shows nothing", kind.Name, column.Name)
			}
		}
	}
}

func TestValidateReportsEveryFault(t *testing.T) {
	c := &Curing{Header: NewHeader(KindCuring, ".."), Spec: CuringSpec{
		Queue: "@own", MaxAttempts: -1, CollectBy: "size", Output: CuringOutput{Queue: "{{hide_id}}"},
	}}
	var got []string
	for _, fault := range Validate(c) {
		got = append(got, fault.Path)
	}
	want := []string{"metadata.name", "spec.maxAttempts", "spec.collectBy", "spec.agent", "spec.queue", "spec.output.queue"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
