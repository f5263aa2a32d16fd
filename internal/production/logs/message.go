package logs

import (
	"cmp"
	"regexp"
	"slices"

	"toolmend/internal/chat"
)

// A messageForm is a library's own way to write messages, which chat.ReadMessage does not know.
type messageForm struct {
	matches func(item fields) bool
	// add appends what an item stands for: any number of messages, or a part of the last.
	add func(to *messageList, item fields)
}

func formOf(item fields) *messageForm {
	for _, form := range []messageForm{
		{isResponsesItem, addResponsesItem},
		{isLangChain, addLangChain},
		{isPydanticAI, addPydanticAI},
		{isUIMessage, addUIMessage},
	} {
		if form.matches(item) {
			return &form
		}
	}
	return nil
}

// isMessage reports whether a value is a message in one of the known forms.
func isMessage(value raw) bool {
	item := value.Fields()
	return item.Text("role") != "" || formOf(item) != nil
}

// messageList gathers a conversation.
type messageList struct {
	messages []chat.Message
	// defaultRole is that of a bare string, and of a message that names no known role.
	defaultRole chat.Role
	// unread has the types of the parts that were passed over.
	unread []string
}

// readMessages reads a list of messages, or one.
func readMessages(value raw, defaultRole chat.Role) messageList {
	list := messageList{defaultRole: defaultRole}
	for _, item := range itemsOf(value) {
		list.addItem(item)
	}
	return list
}

func (l *messageList) addItem(value raw) {
	value = value.Embedded()
	item := value.Fields()
	if form := formOf(item); form != nil {
		form.add(l, item)
	} else if item != nil {
		l.add(readWithWrittenCalls(item))
	} else if value.IsString() {
		l.add(chat.Parsed{Message: chat.Message{Content: value.Text()}})
	}
}

// add appends a message, after the tool results that were among its parts.
func (l *messageList) add(parsed chat.Parsed) {
	message := parsed.Message
	if message.Role = cmp.Or(chat.RoleNamed(string(message.Role)), l.defaultRole); message.Role != chat.ToolRole {
		message.ToolName = ""
	}
	l.messages, l.unread = append(l.messages, parsed.Results...), append(l.unread, parsed.Unread...)
	if len(parsed.Results) == 0 || message.Content != "" || len(message.Calls) > 0 {
		l.messages = append(l.messages, message)
	}
}

// requestMessages puts a system prompt that stands apart before the other messages.
func requestMessages(request fields) []chat.Message {
	return append(systemMessage(request.First("system", "instructions")), readMessages(request.First("messages", "input"), chat.User).messages...)
}

// systemMessage reads text or a list of parts. It is empty without either.
func systemMessage(content raw) []chat.Message {
	if text := chat.ReadMessage(fields{"content": content}).Content; text != "" {
		return []chat.Message{{Role: chat.System, Content: text}}
	}
	return nil
}

func replyOf(message chat.Message) chat.Reply {
	return chat.Reply{Content: message.Content, Thinking: message.Thinking, Calls: message.Calls}
}

// readReply takes the first assistant message among a model's output, and
// reports whether there is any message. Later ones are other choices.
func (r *response) readReply(output raw) bool {
	list := readMessages(output, chat.Assistant)
	if i := slices.IndexFunc(list.messages, func(m chat.Message) bool { return m.Role == chat.Assistant }); i >= 0 {
		r.reply = replyOf(list.messages[i])
	}
	r.unread = list.unread
	return len(list.messages) > 0
}

var (
	callLike = regexp.MustCompile(`(?i)tool|function|call|invo[ck]`)
	// notACall matches results, and the tools that a provider runs itself, which have no schema to check.
	notACall = regexp.MustCompile(`(?i)result|return|output|response|approval|^(server|builtin|native|mcp|web_search|file_search|tool_search|code_|image_gen)`)
)

// unreadCalls picks, once each, the types of parts that look like calls.
func unreadCalls(kinds []string) []string {
	kinds = slices.Compact(slices.Sorted(slices.Values(kinds)))
	return slices.DeleteFunc(kinds, func(kind string) bool { return !callLike.MatchString(kind) || notACall.MatchString(kind) })
}
