package loop

// Action is what the loop did about a doubt.
type Action string

// The actions.
const (
	// UsedReading means that the loop set the one value that the user's words give.
	UsedReading Action = "used_reading"
	// LeftOut means that the loop removed an optional value that has no evidence.
	LeftOut Action = "left_out"
	// ModelChanged and ModelKept mean that the model was asked about the field.
	ModelChanged Action = "model_changed"
	ModelKept    Action = "model_kept"
	// AskedUser means that the call was withheld, and the user asked for the value.
	AskedUser Action = "asked_user"
)

// Revision records what the loop did about one doubt.
type Revision struct {
	Tool   string `json:"tool"`
	Field  string `json:"field"`
	Action Action `json:"action"`
	// Message is one line for people, with the old value, the new one and the user's words.
	Message string `json:"message"`
}

// Purpose says why the model was asked for a reply that is not an attempt.
type Purpose string

// The purposes of Step.Checks.
const (
	// Draft is the call that the model is made to write after a reply with no call.
	Draft Purpose = "draft"
	// Reminder is the model's answer to being told that nothing has run.
	Reminder Purpose = "reminder"
	// FieldQuestion is the model's answer to a question about one field.
	FieldQuestion Purpose = "field"
)
