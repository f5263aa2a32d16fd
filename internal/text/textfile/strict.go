package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/jsonval"
)

// ValueError is a fault in one value of a document.
type ValueError struct {
	// Pointer is the value's JSON Pointer.
	Pointer string
	Err     error
	// key, if set, is the member of the value that is at fault.
	key string
}

// At blames err on the value at a JSON Pointer. If err blames a value itself,
// that one is taken to lie within.
func At(pointer string, err error) error {
	if inner, ok := err.(*ValueError); ok { //nolint:errorlint // Unwrapping would lose the wrapper's words.
		return &ValueError{pointer + inner.Pointer, inner.Err, inner.key}
	}
	return &ValueError{Pointer: pointer, Err: err}
}

// UnknownKey blames a key of an object, and suggests one of the known keys.
func UnknownKey(key string, known []string) error {
	return &ValueError{Err: fmt.Errorf("unknown key %.60q%s", key, Suggest(key, known)), key: key}
}

func (e *ValueError) Error() string {
	var path strings.Builder
	for token := range jsontext.Pointer(e.Pointer).Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	if path.Len() == 0 {
		return e.Err.Error()
	}
	return fmt.Sprintf("%.200s: %v", strings.TrimPrefix(path.String(), "."), e.Err)
}

func (e *ValueError) Unwrap() error { return e.Err }

// place is the pointer whose line shows the fault best.
func (e *ValueError) place() jsontext.Pointer {
	if e.key == "" {
		return jsontext.Pointer(e.Pointer)
	}
	return jsontext.Pointer(e.Pointer).AppendToken(e.key)
}

var strictly = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal decodes JSON into json-tagged types. An unknown, miscased or
// repeated key, or a value of the wrong type, is a *ValueError in plain words.
// Values that must keep their digits belong in a json.RawMessage.
func Unmarshal(data []byte, into any) error {
	err := json.Unmarshal(data, into, strictly)
	if semantic, ok := err.(*json.SemanticError); ok { //nolint:errorlint // Only the outermost error has the whole pointer.
		return explainMeaning(semantic)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		key := syntax.JSONPointer.LastToken()
		return &ValueError{string(syntax.JSONPointer.Parent()), fmt.Errorf("the key %.60q appears twice", key), key}
	}
	return err
}

func explainMeaning(fault *json.SemanticError) error {
	pointer := fault.JSONPointer
	//nolint:errorlint // A wrapped one is another decoder's, about another type.
	switch fault.Err {
	case json.ErrUnknownName:
		return At(string(pointer.Parent()), UnknownKey(pointer.LastToken(), keysOf(fault.GoType)))
	case nil, strconv.ErrSyntax, strconv.ErrRange:
		found := cmp.Or(string(fault.JSONValue), kindNames[fault.JSONKind])
		return At(string(pointer), fmt.Errorf("must be %s, not %.40s", describe(fault.GoType), found))
	default:
		return At(string(pointer), fault.Err)
	}
}

var kindNames = map[jsontext.Kind]string{
	'"': "text", '0': "a number", 't': "true", 'f': "false", 'n': "null", '{': "an object", '[': "a list",
}

func describe(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}

func keysOf(goType reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(goType) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Locate gives an error about the record its file and line. A *ValueError gets
// the line of its value, which matters in a pretty-printed record.
func (r Record) Locate(file string, err error) error {
	located := &Error{file, r.Line, err}
	fault, ok := errors.AsType[*ValueError](err)
	if !ok || countLines(r.JSON) == 0 {
		return located
	}
	place := fault.place()
	decoder := jsonval.NewDecoder(bytes.NewBuffer(r.JSON))
	for decoder.StackPointer() != place {
		if _, err := decoder.ReadToken(); err != nil {
			return located
		}
	}
	located.Line += countLines(r.JSON[:decoder.InputOffset()])
	return located
}
