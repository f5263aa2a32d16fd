package logs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolmend/internal/jsonval"
)

// Logs agree on little, so readers pick from their JSON by shape and ignore the rest.
type (
	raw = jsonval.Raw
	// fields is a JSON object, or a span's attributes.
	fields = jsonval.Fields
)

// itemsOf is the items of a list, or any other value alone.
func itemsOf(value raw) []raw {
	if value.IsArray() || !value.Exists() {
		return value.Items()
	}
	return []raw{value}
}

// pluck lists what each item of a list holds at a path. It is nil where none holds anything.
func pluck(list raw, path ...string) raw {
	var values []raw
	for _, item := range list.Items() {
		if value := item.Get(path...); value.Exists() {
			values = append(values, value)
		}
	}
	if values == nil {
		return nil
	}
	return jsonval.List(values...)
}

// firstOf is the first of the values that is there and not null.
func firstOf(values ...raw) raw {
	if i := slices.IndexFunc(values, raw.Exists); i >= 0 {
		return values[i]
	}
	return nil
}

// objectOf writes members as a JSON object.
func objectOf(keys []string, values []raw) raw {
	members := make([]raw, len(keys))
	for i, key := range keys {
		members[i] = slices.Concat(jsonval.Quote(key), raw(":"), values[i])
	}
	object := jsonval.List(members...)
	object[0], object[len(object)-1] = '{', '}'
	return object
}

// timeOf reads RFC 3339, or a Unix time in seconds or a finer unit. It is zero for anything else.
func timeOf(value raw) time.Time {
	if value.IsString() {
		at, err := time.Parse(time.RFC3339Nano, value.Text())
		if err != nil {
			// Python writes UTC without an offset.
			at, _ = time.Parse("2006-01-02T15:04:05", strings.Replace(value.Text(), " ", "T", 1))
		}
		return at.UTC()
	}
	number, _ := strconv.ParseFloat(string(value), 64)
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if seconds := number * unit.Seconds(); seconds >= 1e9 && seconds < 9e9 {
			return time.Unix(0, cmp.Or(value.Int(), int64(number))*int64(unit)).UTC()
		}
	}
	return time.Time{}
}

// isCutOff reports whether a value, which Embedded could not open, is a string that starts as JSON does.
func isCutOff(value raw) bool {
	text := raw(value.Text())
	return text.IsObject() || text.IsArray()
}

// openAll opens the JSON in attributes, and objects to any that an SDK cut off at its length limit.
func openAll(attributes fields, keys ...string) ([]raw, error) {
	values := make([]raw, len(keys))
	for i, key := range keys {
		if values[i] = attributes[key].Embedded(); isCutOff(values[i]) {
			return nil, fmt.Errorf("%w: %s is not whole JSON; is the length of attributes limited?", Damaged, key)
		}
	}
	return values, nil
}

// unflatten rebuilds the JSON that a convention spreads over attributes such as prefix.0.role.
func unflatten(attributes fields, prefix string) raw {
	const maxSteps = 10
	below := fields{}
	for key, value := range attributes {
		if path, ok := strings.CutPrefix(key, prefix+"."); ok && strings.Count(path, ".") < maxSteps {
			below[path] = value
		}
	}
	if len(below) == 0 {
		return nil
	}
	return nest(below)
}

// nest builds a tree from values under dotted paths. Steps that are numbers make a list.
func nest(flat fields) raw {
	if leaf, ok := flat[""]; ok && len(flat) == 1 {
		return firstOf(leaf, raw(`""`))
	}
	children := map[string]fields{}
	for path, value := range flat {
		if step, rest, _ := strings.Cut(path, "."); path != "" {
			if children[step] == nil {
				children[step] = fields{}
			}
			children[step][rest] = value
		}
	}
	keys := slices.SortedFunc(maps.Keys(children), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	values := make([]raw, len(keys))
	for i, key := range keys {
		values[i] = nest(children[key])
	}
	if _, err := strconv.Atoi(keys[0]); err == nil {
		return jsonval.List(values...)
	}
	return objectOf(keys, values)
}
