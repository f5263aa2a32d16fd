package inbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"toolmend/internal/dataset"
	"toolmend/internal/store"
	"toolmend/internal/text/textfile"
)

// PromotedFile is the file of a suite's folder that promoted cases are added to.
const PromotedFile = "production.jsonl"

// ErrPinned means that the capture is a must_pass case of the suite already.
var ErrPinned = errors.New("this failure is already pinned in the suite")

// Cover is a case of the suite that came from a group of failures.
type Cover struct {
	ID, Suite, File  string
	MustPass, Graded bool
}

// Coverage maps the names of groups to their cases, pinned ones first. A folder
// that does not exist has none. The error is that of the first case that cannot
// be read, and the others are still listed.
func Coverage(folder string) (map[string][]Cover, error) {
	covers := map[string][]Cover{}
	if _, err := os.Stat(folder); folder == "" || errors.Is(err, os.ErrNotExist) {
		return covers, nil
	}
	suite, err := dataset.Open(folder)
	if err != nil {
		return covers, err
	}
	var firstFault error
	for c, err := range suite.Cases() {
		// A fault without a line is that the suite has no cases yet.
		if fault, located := errors.AsType[*textfile.Error](err); !located || fault.Line > 0 {
			firstFault = cmp.Or(firstFault, err)
		}
		if err != nil || c.Origin == nil || c.Origin.Group == "" {
			continue
		}
		list, at := covers[c.Origin.Group], 0
		if !c.MustPass {
			at = len(list)
		}
		covers[c.Origin.Group] = slices.Insert(list, at, Cover{ID: c.ID, Suite: c.Suite, File: c.File, MustPass: c.MustPass, Graded: c.Expectation() != nil})
	}
	return covers, firstFault
}

// Standings says how a covering case did in the latest run that tried it.
func (b *Inbox) Standings(ctx context.Context, cover Cover) ([]store.CaseStanding, error) {
	file, err := dataset.Open(cover.File)
	if err != nil {
		return nil, err
	}
	return b.store.LatestStandings(ctx, cover.ID, [2]string{cover.Suite, file.Name})
}

// Pin confirms a case's expectation and makes it must_pass.
func Pin(c *dataset.Case, expect dataset.Expect) error {
	expect.Unconfirmed = false
	c.Expect, c.MustPass = &expect, true
	return c.Check()
}

// Promote adds a pinned case to a suite's folder.
func Promote(folder string, c *dataset.Case) error {
	// What cannot be read is for AppendIn to object to.
	covers, _ := Coverage(folder)
	if slices.ContainsFunc(covers[c.Origin.Group], func(cover Cover) bool { return cover.ID == c.ID && !cover.MustPass }) {
		// An import has brought in the same reply, which stays as its owner left it.
		c.ID += "-pinned"
	}
	added, err := dataset.AppendIn(folder, PromotedFile, c)
	if err == nil && added == 0 {
		err = ErrPinned
	}
	return err
}
