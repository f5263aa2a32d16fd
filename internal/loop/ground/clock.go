package ground

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

var (
	zoneName  = regexp.MustCompile(`\b(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[A-Za-z_/+-]*[A-Za-z]`)
	utcOffset = regexp.MustCompile(`\b(?:UTC|GMT)([+-]\d\d?(?::\d\d)?)?`)
	nowWords  = english.NewSet("now today date datetime time current currently")
	// otherDates come before a date in a system prompt that is not today's.
	otherDates = english.NewSet("cutoff knowledge cutting format example like birth due deadline expiry since until")
)

// takeClock reads the time and the zone that a system prompt states. It returns
// the messages without those words, since the zone America/Los_Angeles is no
// evidence for that city, nor today's date for a day of travel.
//
// The clock's Now is zero unless the user's own day is known: a moment with no zone does not give it.
func takeClock(messages []chat.Message, given chat.Clock) ([]chat.Message, chat.Clock) {
	var stated time.Time
	var zone *time.Location
	messages = slices.Clone(messages)
	for i, message := range messages {
		if message.Role != chat.System {
			continue
		}
		prompt := readPrompt
		if len(message.Content) <= maxReadBytes {
			prompt = cachedPrompt
		}
		p := prompt(message.Content)
		messages[i].Content, zone = p.rest, cmp.Or(zone, p.zone)
		if stated.IsZero() {
			stated = p.wall
		}
	}
	clock := chat.Clock{Zone: cmp.Or(zone, given.Zone)}
	switch {
	case !stated.IsZero():
		clock.Now = inZone(stated, cmp.Or(clock.Zone, time.UTC))
	case clock.Zone != nil && !given.Now.IsZero():
		clock.Now = given.Now.In(clock.Zone)
	}
	return messages, clock
}

// systemPrompt is what a system prompt says of the clock, and the rest of it apart from its examples.
type systemPrompt struct {
	// wall is what the user's clock shows, whatever its own zone. Either part may be zero.
	wall time.Time
	zone *time.Location
	rest string
}

var cachedPrompt = memoize(32, readPrompt)

func readPrompt(text string) systemPrompt {
	text = chat.WithoutExamples(text)
	wall, statedIn, rest := statedTime(zoneName.ReplaceAllString(text, ""))
	zone := cmp.Or(statedZone(text), statedIn)
	if statedIn != nil {
		wall = inZone(wall, statedIn).In(zone)
	}
	return systemPrompt{wall, zone, utcOffset.ReplaceAllString(rest, "")}
}

// inZone is the moment at which a zone's clocks show what wall's own do.
func inZone(wall time.Time, zone *time.Location) time.Time {
	return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
}

func statedZone(prompt string) *time.Location {
	if name := zoneName.FindString(prompt); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	parts := utcOffset.FindStringSubmatch(prompt)
	if parts == nil || parts[1] == "" && !strings.Contains(strings.ToLower(prompt), "zone") {
		return nil
	}
	zone, _ := english.Split(parts[1]).OffsetAt(0)
	return cmp.Or(zone, time.UTC)
}

// statedTime finds "Today is 6 March 2026" or "Now: Friday 2026-03-06 09:00".
// Rest is the prompt without it.
func statedTime(prompt string) (wall time.Time, zone *time.Location, rest string) {
	text := english.Split(prompt)
	dates := text.Dates(time.Time{})
	for _, date := range dates {
		var before []string
		for i := date.From - 1; i >= date.From-6 && !text.Is(i, "."); i-- {
			before = append(before, text.At(i).Text)
		}
		if len(date.Readings) != 1 || !nowWords.Any(before) || otherDates.Any(before) {
			continue
		}
		wall, span := date.Readings[0], date.Span
		span.From -= len(before)
		for _, moment := range text.Times(time.Time{}, dates, false) {
			if len(moment.Readings) > 0 && moment.From >= span.From && moment.From <= span.To+2 {
				// A prompt that a program wrote has the 24-hour clock.
				wall, zone, span.To = wall.Add(slices.Min(moment.Readings)), moment.Zone, max(span.To, moment.To)
				if strings.HasPrefix(text.At(moment.From).Text, "12:") {
					wall = date.Readings[0].Add(moment.Readings[0])
				}
				break
			}
		}
		return wall, zone, prompt[:text.At(max(span.From, 0)).Start] + prompt[text.At(span.To-1).End:]
	}
	return time.Time{}, nil, prompt
}
