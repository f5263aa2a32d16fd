// Package jsonval handles the JSON that users and models define, as trees of
// nil, bool, string, json.Number, []any and map[string]any. Numbers keep their
// digits: nothing here passes through float64.
package jsonval

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The deepest nesting, and the most values, that Decode accepts. A tree can
// take forty times the memory of its text, so a limit on size would not do.
const (
	MaxDepth  = 128
	MaxValues = 500_000
)

// ErrTooManyValues refuses a text past MaxValues.
var ErrTooManyValues = fmt.Errorf("more than the limit of %d values", MaxValues)

type treeDecoder struct {
	*jsontext.Decoder
	values int
	// build, if set, makes the value of each object.
	build func(keys []string, members map[string]any) any
}

// Decode parses exactly one JSON value. A repeated key is an error, since it
// has two readings.
func Decode(text string) (any, error) { return DecodeWith(text, nil) }

// DecodeWith is Decode for a caller that needs the order of keys. Each object
// becomes what build makes of its members, and of its keys as they were written.
func DecodeWith(text string, build func(keys []string, members map[string]any) any) (any, error) {
	decoder := openDecoder([]byte(text), strict)
	defer decoder.close()
	value, err := decodeValue(&treeDecoder{Decoder: &decoder.Decoder, build: build})
	if err != nil {
		return nil, err
	}
	if rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); rest != "" {
		return nil, fmt.Errorf("unexpected %.12q after the value", rest)
	}
	return value, nil
}

// Object parses a call's arguments. Blank text is the empty object.
func Object(arguments string) (map[string]any, bool) {
	if strings.TrimSpace(arguments) == "" {
		return map[string]any{}, true
	}
	value, err := Decode(arguments)
	object, ok := value.(map[string]any)
	return object, ok && err == nil
}

func decodeValue(decoder *treeDecoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", MaxDepth)
	}
	if decoder.values++; decoder.values > MaxValues {
		return nil, ErrTooManyValues
	}
	switch token.Kind() {
	case '{':
		return decodeObject(decoder)
	case '[':
		return decodeArray(decoder)
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func decodeObject(decoder *treeDecoder) (any, error) {
	object := map[string]any{}
	var keys []string
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if object[key], err = decodeValue(decoder); err != nil {
			return nil, err
		}
		if decoder.build != nil {
			keys = append(keys, key)
		}
	}
	_, err := decoder.ReadToken()
	if decoder.build != nil {
		return decoder.build(keys, object), err
	}
	return object, err
}

func decodeArray(decoder *treeDecoder) (any, error) {
	array := []any{}
	for decoder.PeekKind() != ']' {
		item, err := decodeValue(decoder)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := decoder.ReadToken()
	return array, err
}

// Encode writes a value compactly, with sorted keys and no HTML escapes. It
// panics on a value that JSON cannot hold, which no decoded tree is.
func Encode(value any) string {
	if text, ok := value.(string); ok && !strings.ContainsFunc(text, mayNeedEscape) {
		return `"` + text + `"`
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("jsonval: %v", err))
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func mayNeedEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }

// Hash is the content hash used for cases, tools and templates.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// HashParts is the SHA-256 of a list of texts. Each is hashed with its length,
// so that no two lists give the same input.
func HashParts(parts ...string) []byte {
	hash := sha256.New()
	var buffer [512]byte // It spares a copy of each part on the heap.
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(buffer[:0], uint64(len(part))))
		for part != "" {
			n := copy(buffer[:], part)
			hash.Write(buffer[:n])
			part = part[n:]
		}
	}
	return hash.Sum(nil)
}

// EqualText reports whether two texts are the same, or are JSON of Equal values.
func EqualText(a, b string) bool {
	if a == b {
		return true
	}
	first, errA := Decode(a)
	second, errB := Decode(b)
	return errA == nil && errB == nil && Equal(first, second)
}

// Equal compares trees. Numbers compare by exact value, so 3 equals 3.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || normalNumber(a) == normalNumber(b))
	default:
		return a == b
	}
}

// normalNumber spells a number as digits and an exponent, without expanding
// the exponent: 1e999999999 must not cost a gigabyte.
func normalNumber(number json.Number) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(string(number)), "e")
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, _ := strings.Cut(unsigned, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0"
	}
	exponent, ok := new(big.Int).SetString(power, 10)
	if !ok {
		exponent = new(big.Int)
	}
	exponent.Add(exponent, big.NewInt(int64(len(padded)-len(digits)-len(fraction))))
	return sign + digits + "e" + exponent.String()
}
