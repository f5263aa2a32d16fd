package chat

import "time"

// Clock says when and where a conversation takes place, so that words such as
// "tomorrow" can be resolved. Either part may be zero, which means unknown.
type Clock struct {
	Now  time.Time
	Zone *time.Location
}
