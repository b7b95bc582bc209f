package expr

import "encoding/json"

// Source gives the values of expressions. A [Scope] is one.
type Source interface {
	Value(*Expression) (any, error)
}

// Recording is a [Source] that can be stored: the values of expressions, by their text.
// An expression that it lacks is evaluated on the whole variables that it has.
type Recording map[string]json.RawMessage

// Value implements [Source].
func (r Recording) Value(e *Expression) (any, error) {
	if data, ok := r[e.source]; ok {
		return FromJSON(data), nil
	}
	scope := Scope{}
	for _, path := range e.reads {
		scope[path.Variable] = FromJSON(r[path.Variable])
	}
	return scope.Value(e)
}

// Recorder is a [Source] that keeps what it gives.
type Recorder struct {
	Scope     Scope
	Recording Recording
}

// Value implements [Source].
func (r Recorder) Value(e *Expression) (any, error) {
	value, err := r.Scope.Value(e)
	if err != nil {
		return nil, err
	}
	data, err := JSON(value)
	if err != nil {
		return nil, err
	}
	r.Recording[e.source] = data
	return value, nil
}

// With returns a source in which an expression that reads only the named variable gets the given value for it.
func With(source Source, name string, value any) Source { return overlay{source, name, value} }

type overlay struct {
	Source
	name  string
	value any
}

func (o overlay) Value(e *Expression) (any, error) {
	for _, path := range e.reads {
		if path.Variable != o.name {
			return o.Source.Value(e)
		}
	}
	return Scope{o.name: o.value}.Value(e)
}
