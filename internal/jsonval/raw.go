package jsonval

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Raw is the text of a JSON value that another program wrote, from which a
// reader picks what it knows. It is parsed one level at a time, on demand, and
// its parts share its bytes. A part that is absent, or of another type than the
// one asked for, gives the zero value.
type Raw []byte

// Fields are the members of an object. Of a repeated key, the last counts.
type Fields map[string]Raw

// Quote is a text as a JSON string.
func Quote(text string) Raw {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+2), text) // Invalid UTF-8 is replaced, and only reported.
	return quoted
}

// List is the JSON array of some values.
func List(items ...Raw) Raw {
	list := Raw("[")
	for i, item := range items {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, item...)
	}
	return append(list, ']')
}

// IsValid reports whether the text is one whole JSON value.
func (r Raw) IsValid() bool { return jsontext.Value(r).IsValid(tolerant...) }

// Exists reports whether the value is there and not null.
func (r Raw) Exists() bool { kind := r.kind(); return kind != 0 && kind != 'n' }

// IsObject reports whether the value is an object.
func (r Raw) IsObject() bool { return r.kind() == '{' }

// IsArray reports whether the value is an array.
func (r Raw) IsArray() bool { return r.kind() == '[' }

// IsString reports whether the value is a string.
func (r Raw) IsString() bool { return r.kind() == '"' }

func (r Raw) kind() jsontext.Kind { return jsontext.Value(r).Kind() }

// Text is the text of a string.
func (r Raw) Text() string {
	if !r.IsString() {
		return ""
	}
	if inner := r[1:max(1, len(r)-1)]; r[len(r)-1] == '"' && r[0] == '"' && isPlain(inner) {
		return string(inner)
	}
	return string(r.unquote())
}

func isPlain(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c == '\\' || c >= 0x80 })
}

func (r Raw) unquote() []byte {
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(r)), bytes.TrimSpace(r)) // Invalid UTF-8 is replaced, and only reported.
	return text
}

// Int is a whole number, which may be written in a string.
func (r Raw) Int() int64 {
	n, _ := strconv.ParseInt(r.Verbatim(), 10, 64)
	return n
}

// Verbatim is a string's text, or any other value's compact JSON with its
// digits and key order. It is empty for null.
func (r Raw) Verbatim() string {
	if r.IsString() || !r.Exists() {
		return r.Text()
	}
	if !bytes.ContainsAny(r, " \t\r\n") {
		return string(r)
	}
	compact := jsontext.Value(r).Clone()
	if compact.Compact(tolerant...) != nil {
		return string(r)
	}
	return string(compact)
}

// Embedded opens a string that holds a JSON object or array, which is how
// traces carry their payloads. Any other value is returned as it is.
func (r Raw) Embedded() Raw {
	if r.IsString() {
		if inner := Raw(r.unquote()); (inner.IsObject() || inner.IsArray()) && inner.IsValid() {
			return inner
		}
	}
	return r
}

// Items are those of an array.
func (r Raw) Items() (items []Raw) {
	r.each('[', func(item Raw) { items = append(items, item) })
	return items
}

// Members calls visit for each member of an object, in the order of the text.
func (r Raw) Members(visit func(key string, value Raw)) {
	var key Raw
	r.each('{', func(value Raw) {
		if key == nil {
			key = value
		} else {
			visit(key.Text(), value)
			key = nil
		}
	})
}

// Fields is nil for anything but an object.
func (r Raw) Fields() Fields {
	if !r.IsObject() {
		return nil
	}
	fields := Fields{}
	r.Members(func(key string, value Raw) { fields[key] = value })
	return fields
}

// Get follows a path of keys, in which "0" is also the first item of an array.
func (r Raw) Get(path ...string) Raw {
	for _, step := range path {
		var found Raw
		if !r.IsArray() {
			r.Members(func(key string, value Raw) {
				if key == step {
					found = value
				}
			})
		} else if index, err := strconv.Atoi(step); err == nil && index >= 0 {
			if items := r.Items(); index < len(items) {
				found = items[index]
			}
		}
		r = found
	}
	return r
}

// each visits the values inside brackets, keys included, up to the first fault.
func (r Raw) each(opening jsontext.Kind, visit func(Raw)) {
	if r.kind() != opening {
		return
	}
	d := openDecoder(r, tolerant)
	defer d.close()
	if _, err := d.ReadToken(); err != nil {
		return
	}
	for kind := d.PeekKind(); kind != '}' && kind != ']'; kind = d.PeekKind() {
		value, err := d.ReadValue()
		if err != nil {
			return
		}
		end := int(d.InputOffset())
		visit(r[end-len(value) : end : end])
	}
}

// First returns the first of the keys that is there and not null.
func (f Fields) First(keys ...string) Raw {
	for _, key := range keys {
		if value := f[key]; value.Exists() {
			return value
		}
	}
	return nil
}

// Has reports whether one of the keys is there and not null.
func (f Fields) Has(keys ...string) bool { return f.First(keys...) != nil }

// Text returns the first of the keys that holds a string other than "".
func (f Fields) Text(keys ...string) string {
	for _, key := range keys {
		if text := f[key].Text(); text != "" {
			return text
		}
	}
	return ""
}
