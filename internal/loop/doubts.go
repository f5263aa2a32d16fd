package loop

import (
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
	"toolmend/internal/loop/repair"
)

// FindDoubts compares the values of judged calls with the conversation before
// them, and fills in each call's Compared and Doubts.
func FindDoubts(tools *contract.Set, conversation []chat.Message, clock chat.Clock, calls []repair.Call) {
	t := &trial{Loop: Loop{Tools: tools, Clock: clock}, evidence: conversation}
	batch := toolsOf(calls)
	for i := range calls {
		calls[i].Doubts = nil
		checkDoubts(t, calls[i], batch).addTo(&calls[i])
	}
}

// checkDoubts compares a call's values, after any repair, with the conversation.
func checkDoubts(t *trial, call repair.Call, batch []string) (found checkResult) {
	deferred := t.DeferDoubts && !t.Policy.ActOnDoubts && t.first == nil && len(batch) == 1 && call.Valid()
	if t.noDoubts || call.Ambiguous || deferred {
		return found
	}
	for _, final := range call.Final() {
		e, ok := t.newEdit(final, batch)
		if !ok {
			continue
		}
		result := e.conversation.Check(ground.Call{Tool: e.tool, Arguments: e.arguments, Batch: batch, Valid: len(call.Open()) == 0})
		found.compared = found.compared || result.Compared
		for _, finding := range result.Findings {
			if finding.IsDoubt() {
				found.doubts = append(found.doubts, finding.Doubt)
			}
		}
	}
	return found
}

func (t *trial) conversation() *ground.Conversation {
	if t.parsedEvidence == nil {
		t.parsedEvidence = ground.Read(t.evidence, t.Clock)
	}
	return t.parsedEvidence
}

// newEdit opens a call to be compared and changed. It fails where the tool or the arguments cannot be read.
func (t *trial) newEdit(call chat.Call, batch []string) (*edit, bool) {
	tool := t.Tools.Resolve(call.Name)
	arguments, ok := jsonval.Object(call.Arguments)
	if tool == nil || !ok {
		return nil, false
	}
	return &edit{conversation: t.conversation(), tool: tool, id: call.ID, arguments: arguments, batch: batch}, true
}
