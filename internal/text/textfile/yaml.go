package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// Document is a YAML file, as JSON that remembers its lines.
type Document struct {
	JSON []byte
	name string
	root *yaml.Node
}

// ReadYAML parses text that has been through Decode. Keys keep their order,
// numbers their digits, and dates stay text. An empty file is the empty object.
func ReadYAML(r io.Reader, name string) (*Document, error) {
	data, err := ReadAll(r, name, MaxYAML)
	if err != nil {
		return nil, err
	}
	if offset, err := checkEncoding(data); err != nil {
		return nil, &Error{name, 1 + countLines(data[:offset]), err}
	}
	document := &Document{JSON: []byte("{}"), name: name, root: &yaml.Node{}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return document, nil
		} else if err != nil {
			return nil, syntaxError(name, data, err)
		}
		root := node.Content[0]
		if root.ShortTag() == "!!null" {
			continue
		}
		if !document.root.IsZero() {
			return nil, &Error{name, node.Line, errors.New(`a second document starts here: remove the "---"`)}
		}
		writer := jsonWriter{name: name}
		if err := writer.write(root, 1); err != nil {
			return nil, err
		}
		document.JSON, document.root = writer.out, root
	}
}

func syntaxError(name string, data []byte, err error) error {
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		message := fault.Message
		if start := fault.ContextMark.Line; start > 0 && start != fault.Mark.Line {
			message += fmt.Sprintf(", %s that starts on line %d", fault.ContextMsg, start)
		}
		// Quoting shows the tab or no-break space that an editor hides.
		var near []byte
		if lines := bytes.Split(data, []byte("\n")); fault.Mark.Line > 0 && fault.Mark.Line <= len(lines) {
			near = bytes.Trim(lines[fault.Mark.Line-1], " \r")
		}
		if bytes.HasPrefix(near, []byte("\t")) {
			message = "indent with spaces, not tabs"
		}
		return &Error{name, fault.Mark.Line, fmt.Errorf("invalid YAML near %.40q: %s", near, message)}
	}
	return &Error{File: name, Err: err}
}

// Decode is Unmarshal, with errors that name the file and line.
func (d *Document) Decode(into any) error { return d.Locate(Unmarshal(d.JSON, into)) }

// Locate gives an error the file's name and, if it is a *ValueError, a line.
func (d *Document) Locate(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*ValueError](err); ok {
		return &Error{d.name, d.line(fault.place().Tokens()), err}
	}
	return &Error{File: d.name, Err: err}
}

// line is that of the last of keys that is there.
func (d *Document) line(keys iter.Seq[string]) int {
	line, node := d.root.Line, d.root
	for key := range keys {
		label, value := child(node, key)
		if value == nil {
			break
		}
		line, node = label.Line, value
	}
	return line
}

// child returns a key and its value, or a list's item twice.
func child(node *yaml.Node, token string) (label, value *yaml.Node) {
	node = resolve(node)
	if index, err := strconv.Atoi(token); err == nil && node.Kind == yaml.SequenceNode && index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == token {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// jsonWriter converts a YAML tree, within limits on what its aliases expand to.
type jsonWriter struct {
	name string
	out  []byte
	// merged counts the bytes of keys visited for "<<", which may write nothing.
	merged int
	// line, unless it is zero, is the line of the YAML that out has reached.
	line int
}

func (w *jsonWriter) checkLimits(node *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return &Error{w.name, node.Line, errTooDeep}
	}
	if len(w.out)+w.merged > MaxRecord {
		return &Error{w.name, node.Line, fmt.Errorf("aliases expand to more than the limit of %d MiB", MaxRecord>>20)}
	}
	return nil
}

func (w *jsonWriter) write(node *yaml.Node, depth int) (err error) {
	if err := w.checkLimits(node, depth); err != nil {
		return err
	}
	node = resolve(node)
	items, brackets := node.Content, "[]"
	switch node.Kind {
	case yaml.ScalarNode:
		return w.writeScalar(node)
	case yaml.MappingNode:
		brackets = "{}"
		if items, err = w.members(node, depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, brackets[0])
	for i, item := range items {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || node.Kind == yaml.SequenceNode) {
			w.out = append(w.out, ',')
		}
		if w.reachLine(item); isKey {
			w.out, _ = jsontext.AppendQuote(w.out, item.Value)
			w.out = append(w.out, ':')
		} else if err := w.write(item, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, brackets[1])
	return nil
}

// members lists a mapping's keys and values in turn, with "<<" merged in.
func (w *jsonWriter) members(mapping *yaml.Node, depth int) ([]*yaml.Node, error) {
	w.merged++
	if err := w.checkLimits(mapping, depth); err != nil {
		return nil, err
	}
	var own, inherited, sources []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		if key.Kind != yaml.ScalarNode {
			return nil, &Error{w.name, key.Line, errors.New(`a key must be text; put quotes around a value that starts with "{" or "["`)}
		}
		if line, ok := lines[key.Value]; ok {
			return nil, &Error{w.name, key.Line, fmt.Errorf("the key %.60q appears twice, first on line %d", key.Value, line)}
		}
		lines[key.Value] = key.Line
		switch {
		case key.ShortTag() != "!!merge":
			own = append(own, key, pair[1])
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = pair[1:]
		}
	}
	for _, source := range sources {
		if resolve(source).Kind != yaml.MappingNode {
			return nil, &Error{w.name, source.Line, errors.New(`"<<" merges mappings only`)}
		}
		members, err := w.members(resolve(source), depth+1)
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(members, 2) {
			w.merged += len(`"":0,`) + len(pair[0].Value)
			if _, ok := lines[pair[0].Value]; !ok {
				lines[pair[0].Value] = pair[0].Line
				inherited = append(inherited, pair...)
			}
		}
	}
	return append(inherited, own...), nil
}

// decimal leaves out 00417, 0x1F and 1_000: YAML versions disagree on such
// words, and as text they lose nothing.
var decimal = regexp.MustCompile(`^[-+]?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?$`)

func (w *jsonWriter) writeScalar(node *yaml.Node) error {
	switch tag := node.ShortTag(); {
	case !strings.HasPrefix(tag, "!!"):
		return &Error{w.name, node.Line, fmt.Errorf("the tag %.40s is not supported; put quotes around text that starts with \"!\"", tag)}
	case tag == "!!null":
		w.out = append(w.out, "null"...)
	case tag == "!!bool":
		w.out = strconv.AppendBool(w.out, strings.EqualFold(node.Value, "true"))
	case (node.Style == 0 || tag == "!!int" || tag == "!!float") && decimal.MatchString(node.Value):
		digits, negative := strings.CutPrefix(strings.TrimPrefix(node.Value, "+"), "-")
		if negative {
			w.out = append(w.out, '-')
		}
		if digits[0] == '.' {
			w.out = append(w.out, '0')
		}
		w.out = append(w.out, digits...)
	default:
		w.out, _ = jsontext.AppendQuote(w.out, node.Value)
	}
	return nil
}
