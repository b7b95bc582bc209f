package poll

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// readJSON keeps each object as it was written, so numbers stay exact.
func (b *Batch) readJSON(text, itemsPath, dedupKey string) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return fmt.Errorf("the reply is not JSON: %w", err)
	}
	array := json.RawMessage(compact.Bytes())
	if path := strings.TrimPrefix(itemsPath, "."); path != "" {
		array = field(array, path)
	}
	var objects []json.RawMessage
	if err := json.Unmarshal(array, &objects); err != nil {
		if itemsPath != "" {
			return fmt.Errorf("the reply has no array at itemsPath %q", itemsPath)
		}
		return errors.New("the reply is not a JSON array; if it holds one, name that with itemsPath")
	}
	if dedupKey == "" {
		// Every poll queues every item, so the server must not be able to answer 304.
		b.Validators = Validators{}
	}
	seen := map[string]bool{}
	for i, object := range objects {
		if object[0] != '{' {
			return fmt.Errorf("item %d of the reply is not a JSON object", i+1)
		}
		var key string
		if dedupKey != "" {
			key = keyText(field(object, strings.TrimPrefix(dedupKey, ".")))
			if key == "" {
				b.Dropped++
				continue
			}
		}
		b.add(seen, Item{Key: key, Payload: object, Details: map[string]string{"key": key}})
	}
	return nil
}

// field returns the value at a dotted path, or nil. A key with dots in it wins.
func field(value json.RawMessage, path string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	first, rest, nested := strings.Cut(path, ".")
	if found, ok := object[path]; ok || !nested {
		return found
	}
	return field(object[first], rest)
}

// keyText returns a string's text, "" for null or nothing, and any other value as written.
func keyText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
