package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/text/textfile"
)

// Suite is a named set of cases, and the settings that they share.
type Suite struct {
	Name, Path string
	// Folder holds the suite's suite.yaml. It is empty without one on disk.
	Folder string
	// Tools is nil where each case brings its own.
	Tools *contract.Set
	// System is the system prompt, with the clock written in.
	System string
	// Now is the fixed clock, or zero.
	Now      time.Time
	TimeZone string
	Fixtures []Fixture
	// MCP is the server that has the tools, or nil. Its Dir is absolute.
	MCP *mcp.Config
	// Warnings say what has changed in that server.
	Warnings []string

	// mayStartServer is set by OpenNamed.
	mayStartServer bool
	// systemTemplate is the prompt as written, with its placeholders.
	systemTemplate string
	files          []string
	// settingsFiles are suite.yaml, then the MCP server's listing and the tools file.
	settingsFiles []string
	open          opener
	// pipeFormat is that of a suite which was read from a pipe.
	pipeFormat format
	toolCache  contract.Cache
}

// Cases streams the suite's cases from their files, checked and completed. A
// bad case yields a *textfile.Error, and iteration may go on with the next.
func (s *Suite) Cases() iter.Seq2[*Case, error] {
	return func(yield func(*Case, error) bool) {
		seen := newIDIndex()
		empty := true
		for index, file := range s.files {
			for record, err := range s.records(file) {
				var c *Case
				if empty = false; err == nil {
					c, err = s.readCase(record, index, seen)
				}
				if !yield(c, err) {
					return
				}
			}
		}
		switch {
		case len(s.files) == 0:
			yield(nil, &textfile.Error{File: s.Path, Err: errors.New("the suite has no cases: its folder holds no .jsonl file, cases*.yaml or cases*.csv")})
		case empty:
			yield(nil, &textfile.Error{File: s.Path, Err: errors.New("the suite has no cases")})
		}
	}
}

func (s *Suite) readCase(record textfile.Record, file int, seen idIndex) (*Case, error) {
	c, err := parseCase(record.JSON, &s.toolCache)
	if err == nil && s.formatOf(s.files[file]) == yamlFormat {
		c.numbersToText(cmp.Or(c.Tools, s.Tools))
	}
	if err == nil {
		err = s.Complete(c)
	}
	if err == nil {
		if first, taken := seen.add(c.ID, fileLine{uint32(file), uint32(record.Line)}); taken {
			err = fmt.Errorf("duplicate id %.80q, first used at %s:%d", c.ID, s.files[first.file], first.line)
		}
	}
	if err != nil {
		return nil, record.Locate(s.files[file], err)
	}
	c.File = s.files[file]
	return c, nil
}

// Complete checks a case and gives it what it takes from the suite: tools, the
// system prompt, the time zone and, for a run-through, fixtures. A case with
// its own tools and an origin was imported, and takes less: see completeImported.
func (s *Suite) Complete(c *Case) error {
	imported := c.Tools != nil && c.Origin != nil
	c.Suite, c.Now, c.Tools = s.Name, s.Now, cmp.Or(c.Tools, s.Tools)
	if imported {
		return s.completeImported(c)
	}
	if err := c.Check(); err != nil {
		return err
	}
	c.TimeZone = cmp.Or(c.TimeZone, s.TimeZone)
	prompt := s.System
	if c.TimeZone != s.TimeZone && prompt != "" {
		prompt = systemPrompt(s.systemTemplate, s.Now, c.Zone())
	}
	if prompt != "" && !slices.ContainsFunc(c.Messages, func(m chat.Message) bool { return m.Role == chat.System }) {
		c.Messages = slices.Concat([]chat.Message{{Role: chat.System, Content: prompt}}, c.Messages)
	}
	if c.RunThrough {
		c.Fixtures = slices.Clip(c.Fixtures)
		for _, fixture := range s.Fixtures {
			if c.Tools.Lookup(fixture.Tool) != nil {
				c.Fixtures = append(c.Fixtures, fixture)
			}
		}
	}
	return nil
}

type fileLine struct{ file, line uint32 }

// idIndex remembers ids by a 64-bit hash, in 16 bytes each whatever their length.
type idIndex struct {
	seed   maphash.Seed
	places map[uint64]fileLine
}

func newIDIndex() idIndex { return idIndex{maphash.MakeSeed(), map[uint64]fileLine{}} }

func (x idIndex) add(id string, at fileLine) (first fileLine, taken bool) {
	key := maphash.String(x.seed, id)
	if first, taken = x.places[key]; !taken {
		x.places[key] = at
	}
	return first, taken
}
