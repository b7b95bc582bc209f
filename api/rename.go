package api

import "reflect"

// KindOrigin is what a field refers to if it holds a word by which Routes match intake, such as a Webhook's source.
const KindOrigin = "origin"

// Rename replaces each name in obj's spec, which must not be shared, with what rename makes of it.
// The fields that hold names are those with the tag refers, which gives their kind.
func Rename(obj Object, rename func(kind, name string) string) {
	walk("spec", reflect.ValueOf(obj.SpecValue()), func(_ string, f Field, v reflect.Value) {
		if f.Refers == "" || v.IsZero() {
			return
		}
		if v.Kind() == reflect.String {
			v.SetString(rename(f.Refers, v.String()))
			return
		}
		for i := range v.Len() {
			v.Index(i).SetString(rename(f.Refers, v.Index(i).String()))
		}
	})
}
