package jsonval

import (
	"bytes"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Both sets of options replace invalid UTF-8. Only tolerant allows a repeated key.
var (
	strict   = []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	tolerant = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
)

// NewDecoder reads the tokens of JSON that another program wrote, and so
// accepts repeated keys and invalid UTF-8.
func NewDecoder(source io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(source, tolerant...) }

// pooledDecoder is reused, since a new decoder costs more than reading a call's arguments.
type pooledDecoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(pooledDecoder) }}

func openDecoder(text []byte, options []jsontext.Options) *pooledDecoder {
	d := decoders.Get().(*pooledDecoder)
	d.input = *bytes.NewBuffer(text)
	d.Reset(&d.input, options...)
	return d
}

func (d *pooledDecoder) close() { decoders.Put(d) }
