package inbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

// PromotedFile is the file of a suite's folder that promoted cases are added to.
const PromotedFile = "production.jsonl"

// ErrPinned means that the capture is a must_pass case of the suite already.
var ErrPinned = errors.New("this failure is already pinned in the suite")

// Pin gives a copy of a case a confirmed expectation, and makes it must_pass. It
// returns the case as it is to be written, and as the suite will run it.
func (s *Suite) Pin(c *dataset.Case, expect dataset.Expect) (written, run *dataset.Case, err error) {
	written, expect.Unconfirmed = new(*c), false
	written.Expect, written.MustPass = &expect, true
	// A case that was read from the suite has been completed.
	if run = new(*written); s.opened != nil && c.File == "" {
		if err := s.opened.Complete(run); err != nil {
			return nil, nil, err
		}
	}
	// The expectation was typed, so it gets the checks that an imported one is spared.
	typed := *run
	typed.Origin = nil
	if err := typed.Check(); err != nil {
		return nil, nil, err
	}
	return written, run, checkValues(run)
}

// checkValues finds an expected value that no valid call could have.
func checkValues(c *dataset.Case) error {
	for _, call := range c.Expect.AllCalls() {
		wanted := call.Wanted()
		for _, issue := range c.Tools.Lookup(call.Name).ValidateValue(wanted) {
			value, _ := jsonval.At(wanted, issue.Pointer)
			isMatcher := strings.Contains(issue.Pointer, "/$") || strings.HasPrefix(jsonval.Encode(value), `{"$`)
			// Text is compared more loosely than a schema's enums and formats are.
			if value != nil && !isMatcher && slices.Contains([]chat.Kind{chat.KindType, chat.KindRange, chat.KindUnknownField}, issue.Kind) {
				return fmt.Errorf("no valid call to %s could meet this: %s", call.Name, issue.Message)
			}
		}
	}
	return nil
}

// Promote adds a pinned case to the suite.
func (s *Suite) Promote(c *dataset.Case) error {
	if slices.ContainsFunc(s.byGroup[c.Origin.Group], func(other *dataset.Case) bool { return other.ID == c.ID && !other.MustPass }) {
		// An import has brought in the same reply, which stays as its owner left it.
		c.ID += "-pinned"
	}
	added, err := dataset.AppendIn(s.Folder, PromotedFile, c)
	if err == nil && added == 0 {
		err = ErrPinned
	}
	return err
}

// Correct writes a new expectation for a case that the suite has.
func (s *Suite) Correct(c *dataset.Case) error {
	name, err := filepath.Rel(s.Folder, c.File)
	if err != nil {
		return err
	}
	return dataset.SetExpect(s.Folder, name, c.ID, *c.Expect)
}
