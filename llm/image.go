package llm

// Image is a picture in a message. Its JSON form is stored.
type Image struct {
	// Label says which picture it is. The model is shown it ahead of the picture.
	Label string `json:"label,omitempty"`
	// MediaType is image/jpeg or image/png, which every server that can see takes.
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	// Optional says that a model that cannot see may go without it.
	Optional bool `json:"optional,omitempty"`
}
