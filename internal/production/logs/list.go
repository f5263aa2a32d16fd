package logs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// maxListed bounds a list, since each failure in it is written out with all that came before.
const maxListed = 10_000

// listPaths are where a record keeps its conversation.
var listPaths = []string{"messages", "traj", "conversation", "history", "values.messages", "channel_values.messages", "state.messages"}

// conversationKeys tell conversations apart, and stay the same as one grows.
var conversationKeys = []string{"conversation_id", "session_id", "thread_id", "task_id", "trial"}

// messageListOf finds the messages of a record, which may itself be the list.
func messageListOf(value gjson.Result) []gjson.Result {
	candidates := []gjson.Result{value}
	if value.IsObject() {
		candidates = gjson.GetMany(value.Raw, listPaths...)
	}
	for _, candidate := range candidates {
		if list := listOf(embedded(candidate)); len(list) > 0 && isMessage(list[0]) {
			return list
		}
	}
	return nil
}

// readList reads a whole conversation: each of the model's messages is a turn.
// A later snapshot of the same conversation gives the same keys again.
func (r *Reader) readList(ref string, record fields, list []gjson.Result) Record {
	if len(list) > maxListed {
		return damaged(ref, fmt.Errorf("the conversation is longer than the limit of %d messages", maxListed))
	}
	tools, err := r.tools(record.first("tools", "functions"))
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	base := capture.Turn{Format: capture.Messages, Ref: ref, Tools: tools}
	if isLangChain(fieldsOf(list[0])) {
		base.Format = capture.LangChain
	}
	var conversation strings.Builder
	for _, key := range conversationKeys {
		conversation.WriteString(record[key].String() + "\n")
	}

	messages := systemMessage(record.first("system", "instructions"))
	// responses holds what the log says about the message at an index.
	responses := map[int]answer{}
	for i, item := range list {
		before := len(messages)
		messages = appendMessage(messages, fieldsOf(item), "")
		if len(messages) > before && messages[len(messages)-1].Role == "" {
			return damaged(ref, fmt.Errorf("message %d has no known role", i+1))
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == chat.Assistant {
			responses[last] = langChainResponse(item)
		}
	}

	result := Record{Ref: ref}
	var history lineage
	asked := false
	for i, message := range messages {
		// An opening greeting answers nothing, and could not be replayed.
		if response := responses[i]; message.Role == chat.Assistant && asked {
			base.Model = cmp.Or(response.model, record.text("model"))
			base.At = cmp.Or(response.at, timeOf(record.first("timestamp", "time", "ts", "created_at", "created")))
			reply := replyOf(messages[i:])
			reply.FinishReason = response.reply.FinishReason
			if i == len(messages)-1 {
				reply.FinishReason = cmp.Or(reply.FinishReason, finishReason(record.text("finish_reason")))
			}
			mark := response.id
			if mark == "" && len(callIDs(message)) < minUniqueID {
				mark = record["id"].String()
			}
			result.Turns = append(result.Turns, history.turn(base, reply, conversation.String(), mark))
		}
		asked = asked || message.Role != chat.Assistant
		history.add(message)
	}
	if len(result.Turns) == 0 {
		result.Err = NoContent
	}
	return result
}
