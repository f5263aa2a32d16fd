package web

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/report/view"
)

// change is a call as one attempt sent it, and as the next did.
type change struct {
	before, after chat.Call
}

// changes pairs each call of a retry with the latest earlier form of it.
func changes(step loop.Step, retry int) []change {
	if retry == 0 {
		return nil
	}
	latest := map[int]repair.Call{}
	for i, call := range step.Attempts[0].Calls {
		latest[i] = call
	}
	for _, attempt := range step.Attempts[1:retry] {
		for i, origin := range attempt.Succeeds {
			if origin >= 0 {
				latest[origin] = attempt.Calls[i]
			}
		}
	}
	var pairs []change
	attempt := step.Attempts[retry]
	for i, origin := range attempt.Succeeds {
		if before, ok := latest[origin]; ok {
			pairs = append(pairs, change{before.Sent, attempt.Calls[i].Sent})
		}
	}
	return pairs
}

// readable is false for a reply that could not be split into calls, whose diff would be noise.
func (c change) readable() bool { return c.before.Name != "" && c.after.Name != "" }

func (c change) onlyRenamed() bool {
	before, beforeParses := jsonval.Object(c.before.Arguments)
	after, afterParses := jsonval.Object(c.after.Arguments)
	return c.before.Name != c.after.Name && beforeParses && afterParses && jsonval.Equal(before, after)
}

// verdictLook is the sign, words and colour of a badge.
type verdictLook struct{ sign, label, tone string }

var verdictLooks = map[repair.Verdict]verdictLook{
	repair.Valid:      {"✓", "valid", "good"},
	repair.Repairable: {"✓", "valid after repair", "good"},
	repair.Invalid:    {"✕", "invalid", "bad"},
	repair.NoCall:     {"¶", "text", ""},
}

func attemptLook(attempt loop.Attempt) verdictLook {
	look := verdictLooks[repair.VerdictOf(attempt.Calls)]
	if look.tone == "good" && slices.ContainsFunc(attempt.Calls, func(call repair.Call) bool { return len(call.Doubts) > 0 }) {
		return verdictLook{"?", look.label + ", but doubted", "warn"}
	}
	return look
}

var purposeTitles = map[loop.Purpose]string{
	loop.Draft:         "Second look: a drafted call",
	loop.Reminder:      "Second look: a reminder that nothing has run",
	loop.FieldQuestion: "A question to the model about one field",
}

var actionWords = map[loop.Action]string{
	loop.UsedReading:  "used the user's words",
	loop.LeftOut:      "left out",
	loop.ModelChanged: "the model changed it",
	loop.ModelKept:    "the model kept it",
	loop.AskedUser:    "asked the user",
}

func usageText(usage chat.Usage) string {
	var parts []string
	if usage.Tokens() > 0 {
		parts = append(parts, view.Count(usage.PromptTokens)+" tokens in, "+view.Count(usage.CompletionTokens)+" out")
	}
	if usage.LatencyMS > 0 {
		parts = append(parts, view.Duration(usage.LatencyMS))
	}
	return strings.Join(parts, " · ")
}

var recoveryWords = map[loop.Recovery]string{
	loop.ByRetry:     "recovered by a retry",
	loop.ByAlternate: "answered by the alternate tool",
	loop.ByPartial:   "the batch's other calls succeeded",
	loop.ByMessage:   "the model was told",
	loop.ByEnding:    "the trial was ended",
}

var flagWords = map[loop.Flag]string{
	loop.Drift:      "A retry changed or dropped a value or call that was valid",
	loop.Ungrounded: "A retry supplied an email, id or URL that appears nowhere in the conversation",
	loop.Stuck:      "The same invalid call was sent twice",
}
