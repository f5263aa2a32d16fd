package proxy

import (
	"strconv"
	"strings"

	"toolmend/internal/jsonval"
)

// get reads the value at a dotted path, such as choices.0.message.
func get(document []byte, path string) jsonval.Raw {
	return jsonval.Raw(document).Get(strings.Split(path, ".")...)
}

// set writes a value at a dotted path, and makes the objects that lead to it.
// Every other value keeps its bytes and its place.
func set(document []byte, path string, value any) jsonval.Raw {
	raw, ok := value.(jsonval.Raw)
	if !ok {
		raw = jsonval.Raw(jsonval.Encode(value))
	}
	return replace(document, strings.Split(path, "."), raw)
}

func remove(document []byte, paths ...string) jsonval.Raw {
	for _, path := range paths {
		document = replace(document, strings.Split(path, "."), nil)
	}
	return document
}

// replace removes the member at the path if value is nil.
func replace(document jsonval.Raw, path []string, value jsonval.Raw) jsonval.Raw {
	if len(path) == 0 {
		return value
	}
	if document.IsArray() {
		items := document.Items()
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(items) {
			items[i] = replace(items[i], path[1:], value)
		}
		return jsonval.List(items...)
	}
	if value == nil && !document.IsObject() {
		return document
	}
	object, found := append(make(jsonval.Raw, 0, len(document)+len(value)+32), '{'), false
	add := func(key string, member jsonval.Raw) {
		if key == path[0] {
			member, found = replace(member, path[1:], value), true
		}
		if member == nil {
			return
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(append(append(object, jsonval.Quote(key)...), ':'), member...)
	}
	if document.Members(add); !found {
		add(path[0], nil)
	}
	return append(object, '}')
}

// compact puts a value on one line, as a chunk of a stream must be.
func compact(value jsonval.Raw) jsonval.Raw { return jsonval.Raw(value.Verbatim()) }
