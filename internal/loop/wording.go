package loop

import "toolmend/internal/jsonval"

// WordingHash identifies the words that the loop sends to models. A run records
// it, because other words make other replies.
func WordingHash() string {
	return jsonval.Hash([]byte(defaultInstruction + nudgeText + genericError + skippedValidCall + askInstruction))
}
