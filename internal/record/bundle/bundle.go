// Package bundle reads and writes a run as one portable file: the format of
// export, merge, push and replay.
//
// A bundle is JSON Lines in gzip. The first line names the format and holds the
// run. A tools line applies to the cases after it, each case is followed by its
// trials, and the last line counts them, so that a file cut short is noticed.
// Neither side ever holds more than one line. docs/storage.md has the details.
package bundle

import (
	"encoding/json"
	"errors"

	"toolmend/internal/record"
)

const (
	formatName = "toolmend-bundle"
	// Version is that of the format which this program writes, and the highest it reads.
	Version = 2
)

// The limits of what is read. They lie far above real runs, and bound what a
// small hostile file can cost.
const (
	// MaxLine is the size in bytes of one line: a case, a tool set or a trial.
	MaxLine = 64 << 20
	// MaxTokens bounds the JSON tokens of one line, as each costs more in memory than on disk.
	MaxTokens = 1 << 20
	// MaxExpansion is how many times larger than the file its content may be,
	// beyond the first MaxLine bytes.
	MaxExpansion = 500
)

// The reasons for which a bundle is refused.
var (
	ErrInvalid = errors.New("not a valid bundle")
	ErrNewer   = errors.New("the bundle is from a newer version of toolmend")
)

// format opens the first line in every version.
type format struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type header struct {
	format
	Run record.Run `json:"run"`
}

// line is any line after the first. It sets exactly one field.
type line struct {
	// Tools is null for cases that have none.
	Tools json.RawMessage `json:"tools,omitempty"`
	Case  *caseLine       `json:"case,omitempty"`
	Trial *record.Trial   `json:"trial,omitempty"`
	End   *counts         `json:"end,omitempty"`
}

type caseLine struct {
	Suite string          `json:"suite"`
	Body  json.RawMessage `json:"body"`
}

type counts struct {
	Cases  int `json:"cases"`
	Trials int `json:"trials"`
}
