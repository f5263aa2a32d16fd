package chat

// DoubtKind says how a value disagrees with the conversation.
type DoubtKind string

// The kinds of doubt.
const (
	// Contradicted means that the user said something else.
	Contradicted DoubtKind = "contradicted"
	// Unsupported means that nothing in the conversation gives the value.
	Unsupported DoubtKind = "unsupported"
	// Omitted means that the user said something that fits a field left unfilled.
	Omitted DoubtKind = "omitted"
)

// Doubt is a value of a call that the conversation does not bear out. Unlike
// an Issue, it never makes the call invalid.
type Doubt struct {
	Tool string `json:"tool"`
	// Field is a dotted path with [] for any index.
	Field string    `json:"field"`
	Kind  DoubtKind `json:"kind"`
	// Message is one line that quotes the value and the user's words.
	Message string `json:"message"`
	// Pointer is the exact place as a JSON Pointer, such as /items/1/qty.
	Pointer string `json:"pointer,omitempty"`
}
