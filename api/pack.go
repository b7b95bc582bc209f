package api

// Pack is what pack.yaml holds. The files of its directory may use the values that it declares.
type Pack struct {
	Description string               `json:"description,omitempty" doc:"What the pack does."`
	Values      map[string]PackValue `json:"values,omitempty" doc:"The values that its files may use, as ${NAME} or ${NAME:=DEFAULT}."`
}

// PackValue declares one value.
type PackValue struct {
	Description string  `json:"description,omitempty" doc:"What the value is for."`
	Default     *string `json:"default,omitempty" doc:"What is used unless a value is given. Without a default, one has to be given."`
}
