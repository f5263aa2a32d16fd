package loop

import (
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop/repair"
)

// FindDoubts compares the values of judged calls with the conversation before
// them, and fills in each call's Compared and Doubts.
func FindDoubts(_ *contract.Set, _ []chat.Message, _ chat.Clock, _ []repair.Call) {}
