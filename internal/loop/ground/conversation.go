// Package ground compares the values of a call with the conversation before it,
// with no model. It reports those that the conversation does not bear out, and
// what the user's words give instead.
//
// Each kind of field has a file that gathers the evidence for it. check.go
// turns evidence into findings. Where the words cannot be read, nothing is doubted.
package ground

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

// These bound what is read word by word: one message, and the latest messages
// together. The rest, such as a fetched page, is only searched for a value as it is written.
const (
	maxTurnBytes = 8 << 10
	maxReadBytes = 32 << 10
)

// turn is one message, read.
type turn struct {
	*english.Text
	role  chat.Role
	stems []string
	// question is the assistant's turn that a user's turn answers, if any.
	question *turn
	// sinceLastCall is true if no call has been made since the turn.
	sinceLastCall bool

	dates      []english.Date
	times      []english.Time
	quantities []english.Quantity
	// calendar marks the tokens that are part of a date or a time.
	calendar []bool
	isCommon []bool
	// places remembers where each value was found.
	places map[string][]english.Span
	// runs caches possibleIDs.
	runs []string
}

// Conversation is the messages before a call, read once for all its values.
type Conversation struct {
	clock chat.Clock
	users []*turn
	// others are the turns of the system, the assistant and tools. Use otherTurns, which reads them when first needed.
	others []*turn
	// text is everything that was said or sent, in lower case, and sent the part
	// of it that is in calls, their results, and messages that are not read word by word.
	text, sent string
	// hasUnreadContent is true if a value may come from something that is not read here,
	// such as a picture or a very long request.
	hasUnreadContent bool
	// hasResults is true after a tool's result, from which a value may be worked out.
	hasResults bool
	verdicts   map[verdictKey]bool
}

// attachment is the line that a part which is not text leaves in a message.
var attachment = regexp.MustCompile(`(?m)^\[(?:input_)?(?:image|audio|file|document|video)\w*\]$`)

func hasAttachment(content string) bool {
	return strings.Contains(content, "[") && attachment.MatchString(content)
}

// Read prepares a conversation. A clock that the system prompt states outranks clock.
func Read(messages []chat.Message, clock chat.Clock) *Conversation {
	c := &Conversation{verdicts: map[verdictKey]bool{}}
	messages, c.clock = takeClock(messages, clock)
	var text, sent strings.Builder
	var previous *turn
	oldest, lastCall := oldestToRead(messages), -1
	for i, message := range messages {
		if len(message.Calls) > 0 || message.Role == chat.ToolRole {
			lastCall = i
		}
	}
	c.hasResults = lastCall >= 0
	for i, message := range messages {
		for _, call := range message.Calls {
			sent.WriteString(call.Arguments + "\n")
		}
		unread := len(message.Content) > maxTurnBytes || i < oldest
		if message.Role == chat.ToolRole || unread {
			sent.WriteString(message.Content + "\n")
		} else {
			text.WriteString(message.Content + "\n")
		}
		if message.Role == chat.User && (unread && i > lastCall || hasAttachment(message.Content)) {
			c.hasUnreadContent = true
		}
		if unread || message.Content == "" {
			continue
		}
		t := &turn{Text: &english.Text{Raw: message.Content}, role: message.Role, sinceLastCall: i > lastCall}
		if message.Role != chat.User {
			c.others, previous = append(c.others, t), t
			continue
		}
		if previous != nil && previous.role == chat.Assistant && (strings.Contains(previous.Raw, "?") || c.read(previous).Has(requestWords)) {
			t.question = c.read(previous)
		}
		c.users, previous = append(c.users, c.read(t)), nil
	}
	c.sent = english.Fold(sent.String())
	c.text = english.Fold(text.String()) + c.sent
	return c
}

// oldestToRead is the first of the latest messages that fit into maxReadBytes.
func oldestToRead(messages []chat.Message) int {
	size := 0
	for i, message := range slices.Backward(messages) {
		if len(message.Content) <= maxTurnBytes {
			size += len(message.Content)
		}
		if size > maxReadBytes {
			return i + 1
		}
	}
	return 0
}

var (
	requestWords = english.NewSet("please tell provide need")
	timeWords    = english.NewSet("time")
)

func (c *Conversation) otherTurns() []*turn {
	for _, t := range c.others {
		c.read(t)
	}
	return c.others
}

// readText reads words that are not a message of the conversation.
func (c *Conversation) readText(text string) *turn {
	return c.read(&turn{Text: &english.Text{Raw: text[:min(len(text), maxTurnBytes)]}, sinceLastCall: true})
}

// read fills in a turn from its raw text, unless that has been done.
func (c *Conversation) read(t *turn) *turn {
	if t.stems != nil {
		return t
	}
	t.Text = english.Split(t.Raw)
	t.stems, t.calendar, t.isCommon = make([]string, len(t.Tokens)), make([]bool, len(t.Tokens)), make([]bool, len(t.Tokens))
	for i, token := range t.Tokens {
		if t.stems[i] = token.Text; token.Kind == english.Word {
			t.stems[i], t.isCommon[i] = english.LookUp(token.Text)
		}
	}
	t.dates = t.Dates(c.clock.Now)
	t.times = t.Times(c.clock.Now, t.dates, t.question != nil && t.question.Has(timeWords))
	t.quantities = t.Quantities()
	mark := func(s english.Span) {
		for i := s.From; i < s.To; i++ {
			t.calendar[i] = true
		}
	}
	for _, date := range t.dates {
		if !date.Incidental {
			mark(date.Span)
		}
	}
	for _, moment := range t.times {
		mark(moment.Span)
		if !moment.Day.IsZero() && !moment.Unknown {
			t.dates = append(t.dates, english.Date{Span: moment.Span, Readings: []time.Time{moment.Day}})
		}
	}
	return t
}

// readable reports whether the user writes in English. Known are the stems of a tool's own words.
func (c *Conversation) readable(known english.Set) bool {
	texts := make([]*english.Text, len(c.users))
	for i, t := range c.users {
		if texts[i] = t.Text; len(t.Tokens) > 5 && len(c.users) > 1 && !english.Readable(known, t.Text) {
			return false
		}
	}
	return len(texts) > 0 && !c.hasUnreadContent && english.Readable(known, texts...)
}

// mentions reports whether any of stems, or a word of like meaning, is in the turn.
func (t *turn) mentions(stems []string) bool {
	return t != nil && slices.ContainsFunc(t.stems, func(said string) bool { return english.RelatedToAny(said, stems) })
}

func (t *turn) common(i int) bool { return t.isCommon[i] }

// isContent is true of a word that is not a function word.
func (t *turn) isContent(i int) bool {
	return t.At(i).Kind == english.Word && !english.FunctionWords[t.At(i).Text]
}

func (c *Conversation) userSays(words english.Set) bool {
	return slices.ContainsFunc(c.users, func(t *turn) bool { return t.Has(words) })
}

// userMentions reports whether the user, or a question that the user answered, spoke of any of stems.
func (c *Conversation) userMentions(stems []string) bool {
	return slices.ContainsFunc(c.users, func(t *turn) bool { return t.mentions(stems) || t.question.mentions(stems) })
}

// InEnglish reports whether a text is in the one language that is read here.
func InEnglish(text string) bool {
	return english.Readable(nil, english.Split(text[:min(len(text), maxTurnBytes)]))
}
