package loop

import (
	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// Judge is the attempt that a reply seen elsewhere would have been, without repair.
func Judge(tools *contract.Set, reply chat.Reply) Attempt {
	t, attempt := trial{Loop: Loop{Tools: tools}}, Attempt{Reply: reply}
	t.judge(&attempt, reply)
	return attempt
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
		if step.Outcome, settled = step.standing(conversation); settled {
			step.settle(step.Outcome)
			break
		}
	}
	return step
}
