package textfile

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"toolmend/internal/jsonval"
)

// ErrCannotSet means that a value cannot be changed by itself, as when an alias shares it.
var ErrCannotSet = errors.New("the value cannot be changed in place")

// nest wraps a value in an object for each key.
func nest(keys []string, value any) any {
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return value
}

func jsonText(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// SetJSON changes or adds the value at a path of keys and indexes in one JSON
// value, and leaves the rest of its text as it is.
func SetJSON(text string, path []string, value any) (string, error) {
	for found := len(path); found >= 0; found-- {
		start, end, ok := findJSON(text, path[:found])
		switch {
		case !ok:
			continue
		case found == len(path):
			return text[:start] + jsonText(value) + text[end:], nil
		case text[start] != '{':
			return "", ErrCannotSet
		}
		rest := strings.TrimLeft(text[start+1:], " \t\r\n")
		space := text[start+1 : len(text)-len(rest)]
		member := jsonText(path[found]) + ": " + jsonText(nest(path[found+1:], value))
		if rest[0] != '}' {
			member += "," + strings.Repeat(" ", max(0, 1-len(space)))
		}
		return text[:start+1] + space + member + text[start+1:], nil
	}
	return "", ErrCannotSet
}

// findJSON gives the offsets of the value at a path.
func findJSON(text string, path []string) (start, end int, ok bool) {
	var pointer jsontext.Pointer
	for _, key := range path {
		pointer = pointer.AppendToken(key)
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true))
	for {
		before := int(decoder.InputOffset())
		container, count := decoder.StackIndex(decoder.StackDepth())
		if _, err := decoder.ReadToken(); err != nil {
			return 0, 0, false
		}
		if isKey := container == '{' && count%2 == 0; !isKey && decoder.StackPointer() == pointer {
			rest := strings.TrimLeft(text[before:], " \t\r\n,:")
			value, err := jsontext.NewDecoder(strings.NewReader(rest), jsontext.AllowInvalidUTF8(true)).ReadValue()
			return len(text) - len(rest), len(text) - len(rest) + len(value), err == nil
		}
	}
}

// SetYAML is SetJSON for a YAML file, whose comments and layout stay. The parser
// does not say where a value ends, so each likely rewrite is parsed and checked.
func SetYAML(text string, path []string, value any) (string, error) {
	document, err := ReadYAML(strings.NewReader(text), "")
	if err != nil {
		return "", err
	}
	want, err := SetJSON(string(document.JSON), path, value)
	for found := len(path) - 1; errors.Is(err, ErrCannotSet) && found > 0; found-- {
		// A key with nothing under it is null, and is replaced as a whole.
		if start, end, ok := findJSON(string(document.JSON), path[:found]); ok && string(document.JSON[start:end]) == "null" {
			return SetYAML(text, path[:found], nest(path[found:], value))
		}
	}
	if err != nil {
		return "", err
	}
	for _, rewritten := range yamlRewrites(text, document.root, path, value) {
		if got, err := ReadYAML(strings.NewReader(rewritten), ""); err == nil && jsonval.EqualText(string(got.JSON), want) {
			return rewritten, nil
		}
	}
	return "", ErrCannotSet
}

var plainKey = regexp.MustCompile(`^[a-z_]+$`)

// yamlRewrites lists texts that may hold the value at the path, the tidiest first.
func yamlRewrites(text string, root *yaml.Node, path []string, value any) (rewrites []string) {
	lineEnd := "\n"
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	var parent, label *yaml.Node
	node := root
	for ; len(path) > 0; path = path[1:] {
		key, next := child(node, path[0])
		if next == nil {
			break
		}
		parent, label, node = node, key, next
	}
	// member is a key with its value, as a member of a mapping that is written like that one.
	member := func(mapping *yaml.Node, key string, value any, column int) string {
		var block bytes.Buffer
		encoder := yaml.NewEncoder(&block)
		if encoder.SetIndent(2); mapping.Style&yaml.FlowStyle != 0 || encoder.Encode(map[string]any{key: value}) != nil {
			if !plainKey.MatchString(key) {
				key = jsonText(key)
			}
			return key + ": " + jsonText(value)
		}
		return strings.ReplaceAll(strings.TrimSpace(block.String()), "\n", lineEnd+strings.Repeat(" ", column-1))
	}
	switch {
	case len(path) == 0 && label != nil:
		start := offsetOf(text, label)
		replacement := member(parent, label.Value, value, label.Column)
		for _, end := range valueEnds(text, start, node) {
			rewrites = append(rewrites, text[:start]+replacement+text[end:])
		}
	case len(path) == 0:
	case node.Style&yaml.FlowStyle != 0:
		start := offsetOf(text, node) + len("{")
		for _, comma := range []string{"", ", "} {
			rewrites = append(rewrites, text[:start]+member(node, path[0], nest(path[1:], value), 1)+comma+text[start:])
		}
	default:
		if node == root {
			ended := strings.TrimLeft(strings.TrimRight(text, "\r\n")+lineEnd, "\r\n")
			rewrites = append(rewrites, ended+member(node, path[0], nest(path[1:], value), 1)+lineEnd)
		}
		if len(node.Content) > 0 {
			first := node.Content[0]
			start, indent := offsetOf(text, first), lineEnd+strings.Repeat(" ", first.Column-1)
			rewrites = append(rewrites, text[:start]+member(node, path[0], nest(path[1:], value), first.Column)+indent+text[start:])
		}
	}
	return rewrites
}

// offsetOf is where a node starts. Its column counts characters.
func offsetOf(text string, node *yaml.Node) int {
	line, column := 1, 1
	for offset, r := range text {
		if line > node.Line || line == node.Line && column >= node.Column {
			return offset
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return len(text)
}

// valueEnds lists the first few places at which a value might end.
func valueEnds(text string, start int, value *yaml.Node) (ends []int) {
	const tries = 200
	for i := start; i < len(text) && len(ends) < tries; i++ {
		isComment := strings.HasPrefix(strings.TrimLeft(text[i:], " "), "#") && text[i] == ' ' && (value.Style == 0 || strings.ContainsRune(`"']}`, rune(text[i-1])))
		if isComment || strings.ContainsRune("\r\n,}", rune(text[i])) {
			ends = append(ends, i)
		}
	}
	return append(ends, len(text))
}
