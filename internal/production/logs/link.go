package logs

import (
	"slices"

	"toolmend/internal/production/capture"
)

// Take removes and returns the newest capture that waits on a side under a link, or nil.
type Take func(side capture.Side, link string) (*capture.Capture, error)

// Link joins a judged turn to the failure that it retries, and to the retries
// of it that arrived first. What it takes is in the result, which the caller
// keeps for a later Take for as long as it Waits.
func Link(turn capture.Turn, take Take) (*capture.Capture, error) {
	joined := &capture.Capture{Turns: []capture.Turn{turn}}
	before, err := takeFirst(take, capture.ForRetry, turn.Follows)
	if err != nil {
		return nil, err
	}
	if before != nil {
		joined.Turns = slices.Concat(before.Turns, joined.Turns)
	}
	after, err := takeFirst(take, capture.ForFailure, joined.Links(capture.ForRetry))
	if after != nil {
		joined.Turns = append(joined.Turns, after.Turns...)
	}
	return joined, err
}

func takeFirst(take Take, side capture.Side, links []string) (*capture.Capture, error) {
	for _, link := range links {
		if found, err := take(side, link); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
