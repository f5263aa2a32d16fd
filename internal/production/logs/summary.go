package logs

import "toolmend/internal/production/capture"

// Reading accounts for every record of some logs, and for every reply in them.
type Reading struct {
	// Records is Read and all of Skipped together.
	Records int          `json:"records"`
	Read    int          `json:"read"`
	Skipped map[Skip]int `json:"skipped"`
	// PartlyRead counts the records that have parts which look like calls, and were not read.
	PartlyRead int `json:"partly_read"`

	// Replies counts each reply once. It is Text, Valid, Failed and Unchecked
	// together; Duplicates are the further copies.
	Replies    int `json:"replies"`
	Text       int `json:"text"`
	Valid      int `json:"valid"`
	Failed     int `json:"failed"`
	Duplicates int `json:"duplicates"`
	// Unchecked replies have calls, and no schemas to check them by.
	Unchecked int `json:"unchecked"`

	// Calls counts those of the valid and the failed replies, retries included.
	Calls        int `json:"calls"`
	InvalidCalls int `json:"invalid_calls"`
	// DoubtedCalls are valid, but have a value that the conversation does not bear out.
	DoubtedCalls int `json:"doubted_calls"`
}

// NewReading starts an account.
func NewReading() Reading { return Reading{Skipped: map[Skip]int{}} }

// CountRecord counts a record as read or as skipped.
func (r *Reading) CountRecord(record Record) {
	r.Records++
	if len(record.Unread) > 0 {
		r.PartlyRead++
	}
	if record.Err == nil {
		r.Read++
	} else {
		r.Skipped[record.Skip()]++
	}
}

// CountUnchecked counts replies that could not be judged.
func (r *Reading) CountUnchecked(replies int) {
	r.Replies += replies
	r.Unchecked += replies
}

// CountTurn counts a judged reply.
func (r *Reading) CountTurn(turn *capture.Turn) {
	r.Replies++
	switch {
	case len(turn.Calls) == 0:
		r.Text++
	case turn.Failed():
		r.Failed++
	default:
		r.Valid++
	}
	for _, call := range turn.Calls {
		r.Calls++
		if !call.Valid() {
			r.InvalidCalls++
		} else if len(call.Doubts) > 0 {
			r.DoubtedCalls++
		}
	}
}
