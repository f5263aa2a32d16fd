package contract

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/jsonval"
)

// object is a JSON object that keeps its order, since a model reads a schema,
// and a grammar writes its fields, from first to last. Nil reads as empty.
type object struct {
	keys   []string
	values map[string]any
}

// objectOf builds an object from alternating keys and values.
func objectOf(pairs ...any) *object {
	o := &object{}
	for pair := range slices.Chunk(pairs, 2) {
		o.set(as[string](pair[0]), pair[1])
	}
	return o
}

// as is a type assertion that gives the zero value on a mismatch.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func (o *object) lookup(key string) (any, bool) {
	if o == nil {
		return nil, false
	}
	value, ok := o.values[key]
	return value, ok
}

func (o *object) get(key string) any {
	value, _ := o.lookup(key)
	return value
}

func (o *object) has(key string) bool {
	_, ok := o.lookup(key)
	return ok
}

func (o *object) text(key string) string    { return as[string](o.get(key)) }
func (o *object) object(key string) *object { return as[*object](o.get(key)) }
func (o *object) list(key string) []any     { return as[[]any](o.get(key)) }
func (o *object) number(key string) string  { return string(as[json.Number](o.get(key))) }

// texts reads a keyword that holds one string or a list of them.
func (o *object) texts(key string) []string {
	if text, ok := o.get(key).(string); ok {
		return []string{text}
	}
	var texts []string
	for _, item := range o.list(key) {
		texts = append(texts, as[string](item))
	}
	return texts
}

func (o *object) names() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

func (o *object) set(key string, value any) {
	if o.values == nil {
		o.values = map[string]any{}
	}
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

func (o *object) remove(key string) {
	if o.has(key) {
		o.keys = slices.DeleteFunc(slices.Clone(o.keys), func(k string) bool { return k == key })
		delete(o.values, key)
	}
}

func (o *object) all() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range o.names() {
			if value, ok := o.values[key]; ok && !yield(key, value) {
				return
			}
		}
	}
}

// filter copies the members whose keys pass.
func (o *object) filter(keep func(key string) bool) *object {
	kept := &object{}
	for key, value := range o.all() {
		if keep(key) {
			kept.set(key, value)
		}
	}
	return kept
}

// only copies the named members.
func (o *object) only(keys ...string) *object {
	return o.filter(func(key string) bool { return slices.Contains(keys, key) })
}

// decodeOrdered parses one JSON value into a jsonval tree with *object for maps.
func decodeOrdered(data []byte) (any, error) {
	value, err := jsonval.DecodeWith(string(data), func(keys []string, members map[string]any) any { return &object{keys, members} })
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, found := countValues(value); found {
		return nil, fmt.Errorf("a number has more than %d digits", maxDigits)
	}
	return value, nil
}

// encodeOrdered writes a tree compactly, in its own order.
func encodeOrdered(value any) json.RawMessage { return appendOrdered(nil, value) }

func appendOrdered(out []byte, value any) []byte {
	switch value := value.(type) {
	case *object:
		out = append(out, '{')
		for i, key := range value.names() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendOrdered(append(appendOrdered(out, key), ':'), value.get(key))
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendOrdered(out, item)
		}
		return append(out, ']')
	case string:
		// The only error is invalid UTF-8, which is replaced.
		out, _ = jsontext.AppendQuote(out, value)
		return out
	default:
		return append(out, jsonval.Encode(value)...)
	}
}

// plain copies an ordered tree into a jsonval tree.
func plain(value any) any {
	switch value := value.(type) {
	case *object:
		members := make(map[string]any, len(value.names()))
		for key, member := range value.all() {
			members[key] = plain(member)
		}
		return members
	case []any:
		return mapped(value, plain)
	default:
		return value
	}
}
