package metrics

// The outcomes and the grade that CaseCounts picks out, beside errorOutcome.
const (
	noCallOutcome  = "no_call"
	rescuedOutcome = "rescued"
	ungradedGrade  = "ungraded"
)

// CaseCounts are the part of a Tally that paired tests read. They hold no map,
// since a comparison of two runs goes through thousands.
type CaseCounts struct {
	Trials, Errors, NoCalls, Ungraded int
	RateCounts
	// Places has each tool and each field once, in no order.
	Places []PlaceCounts
}

// PlaceCounts are those of a field, or of the whole tool if Field is empty.
type PlaceCounts struct {
	Tool, Field string
	RateCounts
}

// NoteOutcome records the number of trials with an outcome.
func (c *CaseCounts) NoteOutcome(outcome string, trials int) {
	switch outcome {
	case errorOutcome:
		c.Errors = trials
	case noCallOutcome, rescuedOutcome:
		c.NoCalls += trials
	}
}

// NoteGrade records the number of trials with a grade.
func (c *CaseCounts) NoteGrade(grade string, trials int) {
	if grade == ungradedGrade {
		c.Ungraded = trials
	}
}

// Counts reduces the tally of one case. It skips a field with an empty name, which
// would be mistaken for its tool.
func (t Tally) Counts() CaseCounts {
	c := CaseCounts{Trials: t.Trials, RateCounts: t.RateCounts}
	for outcome, trials := range t.Outcomes {
		c.NoteOutcome(outcome, trials)
	}
	for grade, trials := range t.Grades {
		c.NoteGrade(grade, trials)
	}
	for name, tool := range t.Tools {
		c.Places = append(c.Places, PlaceCounts{name, "", tool.RateCounts})
		for field, counts := range tool.Fields {
			if field != "" {
				c.Places = append(c.Places, PlaceCounts{name, field, counts})
			}
		}
	}
	return c
}
