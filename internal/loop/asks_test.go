package loop_test

import (
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/loop"
)

func TestAsks(t *testing.T) {
	for text, want := range map[string]bool{
		"What is the full order number?":                               true,
		"Please provide the attendee's email address.":                 true,
		"I need the full order number to look that up.":                true,
		"Sorry, nothing was booked. Could you give me a start time?":   true,
		"I haven't booked it yet. How long should it be?":              true,
		"When was the order placed?":                                   true,
		"Please\u00a0let me\u202fknow the order number.":               true,
		"Before it is booked, let me know which day suits you.":        true,
		"¿Cuál es el número de pedido?":                                true,
		"注文番号を教えていただけますか？":                                             true,
		"**Which order do you mean?**":                                 true,
		"Is there anything else I should know, such as the room? Who?": true,
		"Shall I look at Friday, or is there anything else you want?":  true,
		"Should I pass you to a colleague for further assistance?":     true,
		"That failed. Do you need any further help?":                   false,
		"Booked! Anything else?":                                       false,
		"Booked! Which room would you like next time?":                 false,
		"I've booked the meeting. Would you like a reminder?":          false,
		"Your refund has been issued. Do you want a receipt?":          false,
		"I booked it for 3pm, is that OK?":                             false,
		"Sorry, I could not do that.":                                  false,
		"Sorry, that failed. Is there anything else I can help with?":  false,
		"Hello! How can I help you today?":                             false,
		"Let me know if you have any other questions.":                 false,
		"See https://example.com/help?topic=orders for more.":          false,
		"": false,
	} {
		if got := loop.Asks(text, nil); got != want {
			t.Errorf("Asks(%q) = %v", text, got)
		}
	}
}

func TestTheUsersOwnQuestionDoesNotAsk(t *testing.T) {
	said := []chat.Message{
		{Role: chat.User, Content: "I bought headphones. Where’s my order? Please send the tracking link."},
		{Role: chat.Assistant, Content: "What is the order number?"},
		{Role: chat.User, Content: "Which order number do you need? It's 48213."},
	}
	for text, want := range map[string]bool{
		"I bought headphones. Where’s my order?":    false,
		"where's my order?":                         false,
		"Please send the tracking link.":            false,
		"Where's my order? Do you have its number?": true,
		"Which order number?":                       true,
		"What is the order number?":                 true,
	} {
		if got := loop.Asks(text, said); got != want {
			t.Errorf("Asks(%q) = %v", text, got)
		}
	}
}

func TestAnEchoAfterAFailureIsDropped(t *testing.T) {
	l := loop.Loop{Tools: tools(t), Policy: policy("patch"), Model: chat.ConfiguredModel{
		Model: &script{replies: []chat.Reply{calls(short), text(`{"ask_user": "Where is order 48213?"}`)}},
	}}
	if got := l.Run(t.Context(), []chat.Message{{Role: chat.User, Content: "Where is order 48213?"}}, nil); got.Outcome != loop.Dropped {
		t.Errorf("got %s", got.Outcome)
	}
}
