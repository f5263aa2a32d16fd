package loop

import (
	"context"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// Judge is the attempt that a reply seen elsewhere would have been, without repair.
func Judge(tools *contract.Set, reply chat.Reply) Attempt {
	t, attempt := trial{Loop: Loop{Tools: tools}, noDoubts: true}, Attempt{Reply: reply}
	t.judge(&attempt, reply)
	return attempt
}

// WithoutModel takes a reply through all that the loop's policy does with no model:
// repair, acting on sure doubts, and a draft for which the user's words are enough.
func (l Loop) WithoutModel(conversation []chat.Message, reply chat.Reply) Step {
	l.Policy.Retries = 0
	t, first := trial{Loop: l, evidence: conversation, noModel: true}, Attempt{Source: FromRecording, Reply: reply}
	t.judge(&first, reply)
	step, _ := t.runStep(context.Background(), first) // Only a model can fail.
	return step
}

// Follow makes one step of judged attempts: the first, and as many of those after
// it as were its retries. A step whose last known attempt still fails ends in Fallback.
func Follow(conversation []chat.Message, attempts []Attempt) (step Step) {
	for i, attempt := range attempts {
		if i == 0 {
			step.Attempts = []Attempt{attempt}
		} else {
			step.add(attempt)
		}
		var settled bool
		if step.Outcome, settled = step.outcomeSoFar(conversation); settled {
			step.settle(step.Outcome)
			break
		}
	}
	return step
}
