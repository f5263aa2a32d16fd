package logs

import (
	"crypto/sha256"
	"encoding/binary"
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

// lineage sums up a conversation as it grows, so that a list of n messages
// gives all its turns their keys and links in one pass.
type lineage struct {
	messages []chat.Message
	// exact covers every message. outline leaves out what applications rewrite
	// from one request to the next: system prompts, tool results and call ids.
	exact, outline string
	follows        []string
	previous       *chat.Message
	size           int
}

func lineageOf(messages []chat.Message) *lineage {
	l := &lineage{}
	for _, message := range messages {
		l.add(message)
	}
	return l
}

func (l *lineage) add(message chat.Message) {
	did := gist(message)
	l.messages = append(l.messages, message)
	l.size += len(message.Content) + len(did)
	l.exact = digest(l.exact, string(message.Role), message.Content, callIDs(message), did)
	switch message.Role {
	case chat.User:
		l.outline = digest(l.outline, message.Content)
	case chat.Assistant:
		l.follows, l.previous = l.links(message), &message
		l.outline = digest(l.outline, did)
	case chat.ToolRole:
		// Where the server keeps the history, a request holds only the results.
		if l.previous == nil && len(message.CallID) >= minUniqueID {
			l.follows = append(l.follows, capture.IDLink+digest(message.CallID))
		}
	}
}

// links name a reply to the conversation so far, in ways that survive its
// trip through the application into the next request's history.
func (l *lineage) links(reply chat.Message) []string {
	byContent := digest(l.outline, "content", gist(reply))
	if len(reply.Calls) == 0 || len(reply.Calls[0].ID) < minUniqueID {
		return []string{byContent}
	}
	return []string{digest(l.outline, "ids", callIDs(reply)), byContent, capture.IDLink + digest(reply.Calls[0].ID)}
}

// turn answers the conversation so far. The marks are whatever the log has
// that tells one occurrence from another, such as a response id.
func (l *lineage) turn(base capture.Turn, reply chat.Reply, marks ...string) capture.Turn {
	base.Messages, base.Reply, base.Size = slices.Clip(l.messages), reply, l.size+len(gist(reply.Message()))
	base.Follows, base.Leaves, base.Previous = l.follows, l.links(reply.Message()), l.previous
	base.Key = digest(append(marks, l.exact, reply.Content, callIDs(reply.Message()), exactCalls(reply.Calls))...)
	return base
}

// tracedTurn is turn for a reply in a trace. Two instrumentations may wrap one
// request and word it differently, so the key leaves out all but its outline.
func (l *lineage) tracedTurn(base capture.Turn, response answer, traceID string) capture.Turn {
	turn := l.turn(base, response.reply)
	mark := callIDs(response.reply.Message())
	if len(mark) < minUniqueID {
		mark += response.id
	}
	turn.Key = digest(traceID, l.outline, gist(response.reply.Message()), mark)
	return turn
}

// gist is what a reply did. Arguments that do not parse count as {}, which is
// how applications send them back.
func gist(reply chat.Message) string {
	if len(reply.Calls) == 0 {
		return strings.TrimSpace(reply.Content)
	}
	var text strings.Builder
	for _, call := range reply.Calls {
		text.WriteString(call.Name)
		if arguments, ok := jsonval.Object(call.Arguments); ok {
			text.WriteString(jsonval.Encode(arguments))
		} else {
			text.WriteString("{}")
		}
	}
	return text.String()
}

func callIDs(message chat.Message) string {
	var ids strings.Builder
	for _, call := range message.Calls {
		ids.WriteString(call.ID)
	}
	return ids.String()
}

// exactCalls tells any two lists of calls apart, but for how a logger spaced and ordered their JSON.
func exactCalls(calls []chat.Call) string {
	parts := make([]string, 0, 2*len(calls))
	for _, call := range calls {
		if arguments, ok := jsonval.Object(call.Arguments); ok {
			call.Arguments = jsonval.Encode(arguments)
		}
		parts = append(parts, call.Name, call.Arguments)
	}
	return digest(parts...)
}

// digest is 128 bits of a hash, in hex.
func digest(parts ...string) string {
	hash := sha256.New()
	var buffer [512]byte
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(buffer[:0], uint64(len(part))))
		for part != "" {
			n := copy(buffer[:], part)
			hash.Write(buffer[:n])
			part = part[n:]
		}
	}
	return hex.EncodeToString(hash.Sum(buffer[:0])[:16])
}
