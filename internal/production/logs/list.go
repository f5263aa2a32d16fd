package logs

import (
	"cmp"
	"fmt"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// maxListed bounds a list, since each failure in it is written out with all that came before.
const maxListed = 10_000

// listPaths are where a record keeps its conversation.
var listPaths = [][]string{{"messages"}, {"traj"}, {"conversation"}, {"history"}, {"all_messages"}, {"message_history"}, {"items"}, {"values", "messages"}, {"channel_values", "messages"}, {"state", "messages"}}

// conversationKeys tell conversations apart, and stay the same as one grows.
var conversationKeys = []string{"conversation_id", "session_id", "thread_id", "task_id", "trial"}

// messageListOf finds the messages of a record, which may itself be the list.
func messageListOf(value raw, record fields) []raw {
	candidates := []raw{value}
	for _, path := range listPaths {
		candidates = append(candidates, record[path[0]].Get(path[1:]...))
	}
	for _, candidate := range candidates {
		if list := candidate.Embedded().Items(); len(list) > 0 && isMessage(list[0]) {
			return list
		}
	}
	return nil
}

func (r *Reader) readListLine(ref string, line fields, value raw) []Record {
	if list := messageListOf(value, line); list != nil {
		return []Record{r.readList(ref, line, list)}
	}
	return nil
}

// readList reads a whole conversation: each of the model's messages is a turn.
// A later snapshot of the same conversation gives the same keys again.
func (r *Reader) readList(ref string, record fields, list []raw) Record {
	if len(list) > maxListed {
		return damaged(ref, fmt.Errorf("the conversation is longer than the limit of %d messages", maxListed))
	}
	tools, err := r.tools(record.First("tools", "functions"))
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	base := capture.Turn{Format: capture.Messages, Ref: ref, Tools: tools}
	if isLangChain(list[0].Fields()) {
		base.Format = capture.LangChain
	} else if isPydanticAI(list[0].Fields()) {
		base.Format = capture.PydanticAI
	}
	var conversation strings.Builder
	for _, key := range conversationKeys {
		conversation.WriteString(record[key].Verbatim() + "\n")
	}

	read := messageList{messages: systemMessage(record.First("system", "instructions"))}
	// responses holds what the log says about the message at an index.
	responses := map[int]response{}
	for i, item := range list {
		before := len(read.messages)
		read.addItem(item)
		// An item may add several messages, or add to the last one.
		for at := max(0, min(before, len(read.messages)-1)); at < len(read.messages); at++ {
			switch read.messages[at].Role {
			case "":
				return damaged(ref, fmt.Errorf("message %d has no known role", i+1))
			case chat.Assistant:
				responses[at] = responseIn(item.Fields())
			}
		}
	}
	messages := read.messages

	result := Record{Ref: ref, Unread: unreadCalls(read.unread)}
	var history history
	asked := false
	for i, message := range messages {
		// An opening greeting answers nothing, and could not be replayed.
		if response := responses[i]; message.Role == chat.Assistant && asked {
			base.Model = cmp.Or(response.model, record.Text("model"))
			base.At = cmp.Or(response.at, timeOf(record.First("timestamp", "time", "ts", "created_at", "created")))
			reply := replyOf(message)
			reply.FinishReason = response.reply.FinishReason
			if i == len(messages)-1 {
				reply.FinishReason = cmp.Or(reply.FinishReason, finishReason(record.Text("finish_reason")))
			}
			id := response.id
			if id == "" && len(callIDs(message)) < minUniqueID {
				id = record["id"].Verbatim()
			}
			result.Turns = append(result.Turns, history.turn(base, reply, conversation.String(), id))
		}
		asked = asked || message.Role != chat.Assistant
		history.add(message)
	}
	if len(result.Turns) == 0 {
		result.Err = NoContent
	}
	return result
}
