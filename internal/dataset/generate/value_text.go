package generate

import (
	"time"

	"toolmend/internal/jsonval"
)

// isFlag reports whether a value is a boolean or null. A request can word those in
// too many ways to check, so a draft's expectation leaves them out. The request
// must still name a required one, or a model may rightly ask for it.
func isFlag(d detail) bool {
	_, isBool := d.value.(bool)
	return isBool || d.value == nil
}

// dateValue returns the date that a detail holds, if it is to be put in words.
func (d *drafter) dateValue(detail detail) (at time.Time, hasTime, ok bool) {
	text, _ := detail.value.(string)
	if at, err := time.Parse(time.DateOnly, text); err == nil {
		return at, false, true
	}
	at, err := time.Parse(time.RFC3339, text)
	return at.In(d.sampler.now.Location()), true, err == nil && d.hasClock && at.Second() == 0
}

// valueText is a value as the model is given it.
func (d *drafter) valueText(detail detail) string {
	if at, hasTime, ok := d.dateValue(detail); ok && hasTime {
		return at.Format("January 2, 2006 at 15:04")
	} else if ok {
		return at.Format("January 2, 2006")
	}
	if text, ok := detail.value.(string); ok {
		return text
	}
	if unit := detail.unit(); unit != nil {
		return jsonval.Encode(detail.value) + " " + unit[0]
	}
	return jsonval.Encode(detail.value)
}
