package loop

import (
	"context"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
)

// RepairedFromWords names the repair that takes a failed value from the conversation.
const RepairedFromWords = "from the user's words"

// fieldKey names a field of one tool's calls.
type fieldKey struct{ tool, pointer string }

// repairFromWords acts, with no model, on the doubts of a reply that is not valid. What
// it sets counts as a repair. It returns the values that only the user can give.
func (t *trial) repairFromWords(step *Step, calls []repair.Call) (lacking []ground.Finding) {
	if !t.Policy.ActOnDoubts || repair.VerdictOf(calls) != repair.Invalid {
		return nil
	}
	batch := toolsOf(calls)
	for i := range calls {
		call := &calls[i]
		e, ok := t.editIfReadable(*call, batch)
		if !ok || len(call.Open()) == 0 {
			continue
		}
		atFault := func(pointer string) bool { return hasIssueAt(*call, pointer) }
		e.applySureReadings(atFault)
		if len(e.revisions) > 0 {
			// A guess that was refused stays so, unless it has been replaced.
			refused := slices.DeleteFunc(slices.Clone(call.Open()), func(issue chat.Issue) bool {
				return issue.Keyword != groundedKeyword || slices.Contains(e.done, issue.Pointer)
			})
			call.Repaired, call.Repairs = []chat.Call{e.call()}, append(call.Repairs, RepairedFromWords)
			call.Remaining = append(e.tool.ValidateValue(e.arguments), refused...)
			step.Revisions = append(step.Revisions, e.revisions...)
		}
		lacking = append(lacking, t.missingValues(e, atFault)...)
	}
	return lacking
}

// editIfReadable opens a judged call if its values are all that can be wrong with it.
func (t *trial) editIfReadable(call repair.Call, batch []string) (*edit, bool) {
	if len(call.Final()) != 1 || !call.FieldsChecked() || t.Tools.Lookup(call.Final()[0].Name) == nil {
		return nil, false
	}
	return t.newEdit(call.Final()[0], batch)
}

// missingValues lists the fields for which the user has given no value that the tool takes.
func (t *trial) missingValues(e *edit, atFault func(pointer string) bool) []ground.Finding {
	return slices.DeleteFunc(e.compare().Findings, func(f ground.Finding) bool {
		needed := f.Required || f.Kind == chat.Contradicted && atFault(f.Pointer)
		return !needed || !t.notSaid[fieldKey{f.Tool, f.Pointer}] && (!f.Sure || len(f.Readings) > 0)
	})
}

func noFault(string) bool { return false }

// maxQuestions is how many of a step's doubts are put to the model.
const maxQuestions = 6

// revise acts on the doubts of a step's accepted calls. If it fails, the calls are as they were.
func (t *trial) revise(ctx context.Context, step *Step) error {
	if !t.Policy.ActOnDoubts {
		return nil
	}
	accepted := slices.Clone(step.Accepted)
	var revisions []Revision
	batch := toolsOf(step.Attempts[len(step.Attempts)-1].Calls)
	for i, call := range accepted {
		e, ok := t.newEdit(call, batch)
		if !ok {
			continue
		}
		lacking, err := t.resolve(ctx, step, e)
		if err != nil {
			return err
		}
		if len(lacking) > 0 {
			step.askUser(lacking)
			return nil
		}
		// A doubt never ends in a fallback, so changes that break a rule are let go.
		if len(e.tool.ValidateValue(e.arguments)) > 0 {
			continue
		}
		if slices.ContainsFunc(e.revisions, func(r Revision) bool { return r.Action != ModelKept }) {
			accepted[i] = e.call()
		}
		revisions = append(revisions, e.revisions...)
	}
	if step.Outcome == Valid && !slices.Equal(accepted, step.Accepted) {
		step.Outcome = Revised
	}
	step.Accepted, step.Revisions = accepted, append(step.Revisions, revisions...)
	return nil
}

// resolve deals with each doubt of one call: by the user's words where they are
// enough, and otherwise by asking the model. It stops at values that only the user can give.
func (t *trial) resolve(ctx context.Context, step *Step, e *edit) (lacking []ground.Finding, err error) {
	for {
		e.applySureReadings(noFault)
		if lacking = t.missingValues(e, noFault); len(lacking) > 0 || t.noModel || len(step.Checks) >= maxQuestions {
			return lacking, nil
		}
		finding, ok := e.next(worthAsking)
		if !ok {
			return nil, nil
		}
		q := newFieldQuestion(e, finding, finding.Value != nil)
		answer, err := t.askAsCheck(ctx, step, FieldQuestion, q.schema(), t.promptTurns(q.prompt())...)
		if err != nil {
			return nil, err
		}
		t.takeAnswer(e, q, answer.Reply.Content)
	}
}

// askUser withholds the step's calls, and asks for the values that they lack.
func (s *Step) askUser(lacking []ground.Finding) {
	var labels []string
	for _, finding := range lacking {
		message := finding.Field + ": the user has given no value"
		if finding.IsDoubt() {
			message = finding.Message
		}
		s.Revisions = append(s.Revisions, Revision{finding.Tool, finding.Field, AskedUser, message})
		if label := "the " + finding.Label; finding.Kind == chat.Contradicted {
			labels = append(labels, label+" again, as I cannot use what you gave")
		} else if !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	list := labels[len(labels)-1]
	if len(labels) > 1 {
		list = strings.Join(labels[:len(labels)-1], ", ") + " and " + list
	}
	s.Outcome, s.Accepted, s.Question = Asked, nil, "Could you tell me "+list+"?"
}
