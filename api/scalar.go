package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Duration is a length of time written as 90s, 5m or 1h30m.
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String returns d without trailing zero units.
func (d Duration) String() string {
	s := d.Std().String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 90s, 5m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// Secret says where a secret's value is read when it is used. With several
// places set, the first that yields a value wins: pass, file, env, at, setting.
type Secret struct {
	Pass    string `json:"pass,omitempty" doc:"An entry of the pass password store; its first line is used."`
	File    string `json:"file,omitempty" doc:"A file that holds the value."`
	Env     string `json:"env,omitempty" doc:"An environment variable."`
	At      string `json:"at,omitempty" doc:"FILE#KEY, where the value stands as a literal in a short file."`
	Setting string `json:"setting,omitempty" doc:"A setting of the server, such as llm_api_key."`
}

// IsZero reports whether no place is set.
func (s Secret) IsZero() bool { return s == Secret{} }

// Value is either text, in which {{env:NAME}} is replaced when it is used, or
// a [Secret]. It is written as a string or as the secret's map.
type Value struct {
	Text   string
	Secret Secret
}

// IsZero reports whether v holds neither.
func (v Value) IsZero() bool { return v == Value{} }

// String returns v as a file spells it: its text, or a reference such as {env: NAME}.
func (v Value) String() string {
	s := v.Secret
	var places []string
	for _, place := range [][2]string{{"pass", s.Pass}, {"file", s.File}, {"env", s.Env}, {"at", s.At}, {"setting", s.Setting}} {
		if place[1] != "" {
			places = append(places, place[0]+": "+place[1])
		}
	}
	if places == nil {
		return v.Text
	}
	return "{" + strings.Join(places, ", ") + "}"
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Secret.IsZero() {
		return json.Marshal(v.Text)
	}
	return json.Marshal(v.Secret)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '{' {
		return json.Unmarshal(data, &v.Secret)
	}
	return json.Unmarshal(data, &v.Text)
}
