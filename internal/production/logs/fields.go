package logs

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// fields is a JSON object, or a span's attributes. Logs agree on little, so
// readers pick from it by shape and ignore the rest.
type fields map[string]gjson.Result

// fieldsOf is nil for anything but an object.
func fieldsOf(value gjson.Result) fields {
	if !value.IsObject() {
		return nil
	}
	return value.Map()
}

// first returns the first of the keys that is there and not null.
func (f fields) first(keys ...string) gjson.Result {
	for _, key := range keys {
		if value := f[key]; value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

func (f fields) has(keys ...string) bool { return f.first(keys...).Exists() }

// text returns the first of the keys that holds a string other than "".
func (f fields) text(keys ...string) string {
	for _, key := range keys {
		if value := f[key]; value.Str != "" {
			return value.Str
		}
	}
	return ""
}

// embedded opens a string that holds a JSON object or array, which is how
// traces carry their payloads. Any other value is returned as it is.
func embedded(value gjson.Result) gjson.Result {
	if looksEmbedded(value) && json.Valid([]byte(value.Str)) {
		return gjson.Parse(value.Str)
	}
	return value
}

func looksEmbedded(value gjson.Result) bool {
	text := strings.TrimSpace(value.Str)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// verbatim is a string's text, or any other value's JSON with its digits and key order.
func verbatim(value gjson.Result) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return value.Str
	case gjson.JSON:
		return value.Get("@ugly").Raw
	default:
		return value.Raw
	}
}

func stringValue(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// timeOf reads RFC 3339, or a Unix time in seconds or a finer unit. It is zero for anything else.
func timeOf(value gjson.Result) time.Time {
	if value.Type == gjson.String {
		at, _ := time.Parse(time.RFC3339Nano, value.Str)
		return at.UTC()
	}
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if seconds := value.Num * unit.Seconds(); seconds >= 1e9 && seconds < 9e9 {
			return time.Unix(0, value.Int()*int64(unit)).UTC()
		}
	}
	return time.Time{}
}

// listOf is the items of an array, and nil for any other value.
func listOf(value gjson.Result) []gjson.Result {
	if !value.IsArray() {
		return nil
	}
	return value.Array()
}
