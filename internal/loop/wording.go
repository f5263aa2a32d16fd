package loop

import (
	_ "embed" // for the golden file

	"toolmend/internal/jsonval"
)

// wording is what the loop sends to a model for each kind of fault. A test
// keeps it equal to what the code writes.
//
//go:embed wording.golden
var wording []byte

// WordingHash identifies the words that the loop sends to models. A run records
// it, because other words make other replies.
func WordingHash() string { return jsonval.Hash(wording) }
