package logs

import (
	"encoding/hex"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// minUniqueID is the length from which a call id is taken to be random, and
// not a counter such as call_1.
const minUniqueID = 9

// About how many bytes of memory a waiting turn and a message take, beside their text.
const turnSize, messageSize = 2000, 200

// history sums up a conversation as it grows, so that a list of n messages
// gives all its turns their keys and links in one pass.
type history struct {
	messages []chat.Message
	// exact covers every message. outline leaves out what applications rewrite
	// from one request to the next: system prompts, tool results and call ids.
	exact, outline string
	follows        []string
	previous       *chat.Message
	size           int
}

func historyOf(messages []chat.Message) *history {
	h := &history{}
	for _, message := range messages {
		h.add(message)
	}
	return h
}

func (h *history) add(message chat.Message) {
	action, _ := actionOf(message)
	h.messages = append(h.messages, message)
	h.size += len(message.Content) + len(action) + messageSize
	h.exact = digest(h.exact, string(message.Role), message.Content, callIDs(message), action)
	switch message.Role {
	case chat.User:
		h.outline = digest(h.outline, message.Content)
	case chat.Assistant:
		h.follows, h.previous = h.links(message, action), &message
		h.outline = digest(h.outline, action)
	case chat.ToolRole:
		// Where the server keeps the history, a request holds only the results.
		if h.previous == nil && len(message.CallID) >= minUniqueID {
			h.follows = append(h.follows, capture.IDLink+digest(message.CallID))
		}
	}
}

// links name a reply to the conversation so far, in ways that survive its
// trip through the application into the next request's history.
func (h *history) links(reply chat.Message, action string) []string {
	byContent := digest(h.outline, "content", action)
	if len(reply.Calls) == 0 || len(reply.Calls[0].ID) < minUniqueID {
		return []string{byContent}
	}
	return []string{digest(h.outline, "ids", callIDs(reply)), byContent, capture.IDLink + digest(reply.Calls[0].ID)}
}

// turn answers the conversation so far. The ids are whatever the log has
// that tells one occurrence from another, such as a response id.
func (h *history) turn(base capture.Turn, reply chat.Reply, ids ...string) capture.Turn {
	message := reply.Message()
	action, exactCalls := actionOf(message)
	base.Messages, base.Reply, base.Size = slices.Clip(h.messages), reply, turnSize+h.size+len(reply.Content)+len(reply.Thinking)+2*len(action)
	base.Follows, base.Leaves, base.Previous = h.follows, h.links(message, action), h.previous
	base.Key = digest(append(ids, h.exact, reply.Content, callIDs(message), digest(exactCalls...))...)
	base.DropHostedCalls()
	return base
}

// tracedTurn is turn for a reply in a trace. Two instrumentations may wrap one
// request and word it differently, so the key leaves out all but its outline.
func (h *history) tracedTurn(base capture.Turn, response response, traceID string) capture.Turn {
	turn := h.turn(base, response.served())
	id := callIDs(response.reply.Message())
	if len(id) < minUniqueID {
		id += response.id
	}
	action, _ := actionOf(response.reply.Message())
	turn.Key = digest(traceID, h.outline, action, id)
	return turn
}

// actionOf is what a reply did, however a logger spaced and ordered its JSON. In
// action, arguments that do not parse count as {}, which is how applications send
// them back. In exactCalls, a list of names and arguments, they stay as they are.
func actionOf(reply chat.Message) (action string, exactCalls []string) {
	if len(reply.Calls) == 0 {
		return strings.TrimSpace(reply.Content), nil
	}
	var text strings.Builder
	for _, call := range reply.Calls {
		sentBack := "{}"
		if arguments, ok := jsonval.Object(call.Arguments); ok {
			call.Arguments = jsonval.Encode(arguments)
			sentBack = call.Arguments
		}
		text.WriteString(call.Name + sentBack)
		exactCalls = append(exactCalls, call.Name, call.Arguments)
	}
	return text.String(), exactCalls
}

func callIDs(message chat.Message) string {
	var ids strings.Builder
	for _, call := range message.Calls {
		ids.WriteString(call.ID)
	}
	return ids.String()
}

// digest is 128 bits of a hash, in hex.
func digest(parts ...string) string { return hex.EncodeToString(jsonval.HashParts(parts...)[:16]) }
