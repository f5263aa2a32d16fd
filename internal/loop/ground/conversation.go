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

// maxTurnBytes is the longest message that is read word by word. A longer one,
// such as a fetched page, is only searched for a value as it is written.
const maxTurnBytes = 16 << 10

// turn is one message, read.
type turn struct {
	*english.Text
	role  chat.Role
	stems []string
	// question is the assistant's turn that a user's turn answers, if any.
	question *turn
	// fresh is true if no call has been made since the turn.
	fresh bool

	dates      []english.Date
	times      []english.Time
	quantities []english.Quantity
	// calendar marks the tokens that are part of a date or a time.
	calendar []bool
}

// Conversation is the messages before a call, read once for all its values.
type Conversation struct {
	clock chat.Clock
	turns []*turn
	users []*turn
	// text is everything that was said or sent, in lower case, and sent the part
	// of it that is in calls and their results.
	text, sent string
	// opaque is true if a value may come from something that is not read here,
	// such as a picture or a very long request.
	opaque bool
	// hasResults is true after a tool's result, from which a value may be worked out.
	hasResults bool
}

// attachment is what a part that is not text leaves in a message.
var attachment = regexp.MustCompile(`(?m)^\[(?:input_)?(?:image|audio|file|document|video)\w*\]$`)

// Read prepares a conversation. A clock that the system prompt states outranks clock.
func Read(messages []chat.Message, clock chat.Clock) *Conversation {
	c := &Conversation{}
	messages, c.clock = takeClock(messages, clock)
	var text, sent strings.Builder
	var question *turn
	for _, message := range messages {
		for _, call := range message.Calls {
			sent.WriteString(call.Arguments + "\n")
		}
		if message.Role == chat.ToolRole {
			sent.WriteString(message.Content + "\n")
		} else {
			text.WriteString(message.Content + "\n")
		}
		if len(message.Calls) > 0 || message.Role == chat.ToolRole {
			c.hasResults = true
			for _, earlier := range slices.Backward(c.turns) {
				if !earlier.fresh {
					break
				}
				earlier.fresh = false
			}
		}
		tooLong := len(message.Content) > maxTurnBytes
		c.opaque = c.opaque || message.Role == chat.User && (tooLong || attachment.MatchString(message.Content))
		if tooLong || message.Content == "" {
			continue
		}
		t := c.readTurn(message, question)
		c.turns, question = append(c.turns, t), nil
		if message.Role == chat.User {
			c.users = append(c.users, t)
		} else if message.Role == chat.Assistant && strings.Contains(message.Content, "?") || message.Role == chat.Assistant && t.Has(requestWords) {
			question = t
		}
	}
	c.sent = english.Fold(sent.String())
	c.text = english.Fold(text.String()) + c.sent
	return c
}

var (
	requestWords = english.NewSet("please tell provide need")
	timeWords    = english.NewSet("time")
)

func (c *Conversation) readTurn(message chat.Message, question *turn) *turn {
	t := &turn{Text: english.Split(message.Content), role: message.Role, question: question, fresh: true}
	t.stems, t.calendar = make([]string, len(t.Tokens)), make([]bool, len(t.Tokens))
	for i, token := range t.Tokens {
		if t.stems[i] = token.Text; token.Kind == english.Word {
			t.stems[i] = english.Stem(token.Text)
		}
	}
	t.dates = t.Dates(c.clock.Now)
	t.times = t.Times(c.clock.Now, t.dates, question != nil && question.Has(timeWords))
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
		if texts[i] = t.Text; len(t.Tokens) > 5 && !english.Readable(known, t.Text) {
			return false
		}
	}
	return len(texts) > 0 && !c.opaque && english.Readable(known, texts...)
}

// mentions reports whether any of stems, or a word of like meaning, is in the turn.
func (t *turn) mentions(stems []string) bool {
	return t != nil && slices.ContainsFunc(t.stems, func(said string) bool { return relatedToAny(said, stems) })
}

func relatedToAny(stem string, stems []string) bool {
	return slices.ContainsFunc(stems, func(other string) bool { return english.Related(stem, other) })
}

func (t *turn) common(i int) bool { return english.Common(t.Tokens[i].Text, t.stems[i]) }

// userMentions reports whether the user, or a question that the user answered, spoke of any of stems.
func (c *Conversation) userMentions(stems []string) bool {
	return slices.ContainsFunc(c.users, func(t *turn) bool { return t.mentions(stems) || t.question.mentions(stems) })
}

// HoldsWhole reports whether lower-case text has value other than as part of a
// longer number or word: an id that was cut to fit a pattern is another id.
func HoldsWhole(text, value string) bool {
	for from := 0; value != ""; from++ {
		at := strings.Index(text[from:], value)
		if at < 0 {
			return false
		}
		from += at
		end := from + len(value)
		// The letter of a JSON escape such as \n is no part of a word.
		startsWhole := from == 0 || !sameRun(text[from-1], text[from]) || strings.HasSuffix(text[:from-1], `\`)
		if startsWhole && (end == len(text) || !sameRun(text[end-1], text[end])) {
			return true
		}
	}
	return true
}

// sameRun knows only ASCII, since other scripts may put no space around an id.
func sameRun(a, b byte) bool {
	within := func(low, high byte) bool { return low <= min(a, b) && max(a, b) <= high }
	return within('0', '9') || within('a', 'z')
}

// InEnglish reports whether a text is in the one language that is read here.
func InEnglish(text string) bool {
	return english.Readable(nil, english.Split(text[:min(len(text), maxTurnBytes)]))
}
