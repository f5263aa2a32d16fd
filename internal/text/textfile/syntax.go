package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/jsonval"
)

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

// CheckJSON reports where the text of a file fails to be one JSON value.
func CheckJSON(name string, data []byte) error {
	if offset, err := checkSyntax(data); err != nil {
		return &Error{name, 1 + countLines(data[:offset]), err}
	}
	return nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// checkEncoding finds the first byte that is not UTF-8 text.
func checkEncoding(text []byte) (offset int, err error) {
	if nul := bytes.IndexByte(text, 0); nul >= 0 {
		return nul, errors.New("a NUL byte, as in a binary file or UTF-16 without a byte-order mark: save the file as UTF-8")
	}
	if utf8.Valid(text) {
		return 0, nil
	}
	for {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return offset, fmt.Errorf("byte 0x%02X is not valid UTF-8: save the file as UTF-8", text[offset])
		}
		offset += size
	}
}

// checkSyntax finds the first fault in one JSON value. Repeated keys are left
// to whoever decodes it, and half a surrogate pair is let through: loggers
// leave one when they cut a string short.
func checkSyntax(text []byte) (offset int, err error) {
	if offset, err := checkEncoding(text); err != nil {
		return offset, err
	}
	if jsonval.Raw(text).IsValid() {
		return 0, nil
	}
	text = bytes.TrimRight(text, " \t\r\n")
	decoder := jsonval.NewDecoder(bytes.NewBuffer(text))
	_, err = decoder.ReadValue()
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")
		return len(text) - len(rest), fmt.Errorf("invalid JSON: %.20q follows the end of the value", rest)
	case len(text) == 0:
		return 0, errors.New("the file is empty")
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return len(text), errors.New("invalid JSON: it ends early; a closing quote or bracket is missing")
	}
	offset = min(int(syntax.ByteOffset), len(text))
	if before := bytes.TrimRight(text[:offset], " \t\r\n"); bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(text[offset:], "}]") == 0 {
		return len(before) - 1, errors.New("invalid JSON: a comma before a closing bracket")
	}
	near, _, _ := strings.Cut(string(text[offset:min(offset+80, len(text))]), "\n")
	return offset, fmt.Errorf("invalid JSON near %.20q: %w", strings.TrimSpace(near), syntax.Err)
}
