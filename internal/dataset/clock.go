package dataset

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"toolmend/internal/chat"
)

// zones keeps the zones that were loaded, since loading one reads a file.
var zones sync.Map

// loadZone returns nil for the empty name.
func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	// "Local" would grade a case differently on each machine.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %.60q: use an IANA name, such as Europe/Berlin or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Zone is the case's time zone, or nil if it has none.
func (c *Case) Zone() *time.Location {
	zone, _ := loadZone(c.TimeZone)
	return zone
}

// Clock says when and where the case's conversation takes place: at its suite's
// fixed time, or, for a case taken from a log, at the time that was logged.
func (c *Case) Clock() chat.Clock {
	clock := chat.Clock{Now: c.Now, Zone: c.Zone()}
	if c.Origin != nil && c.Origin.Kind != "generated" {
		clock.Now, _ = time.Parse(time.RFC3339, c.Origin.At)
	} else if clock.Zone == nil && !c.Now.IsZero() {
		// The prompt then gives the clock's offset as the zone.
		_, offset := c.Now.Zone()
		clock.Zone = time.FixedZone("UTC"+c.Now.Format("-07:00"), offset)
	}
	if clock.Zone != nil && !clock.Now.IsZero() {
		clock.Now = clock.Now.In(clock.Zone)
	}
	return clock
}

// parseClock reads a date and time, whose offset may be left to zone.
func parseClock(text string, zone *time.Location) (time.Time, error) {
	normal := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	layouts := []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"}
	if zone != nil {
		layouts = append(layouts, "2006-01-02T15:04:05", "2006-01-02T15:04")
	}
	for _, layout := range layouts {
		if now, err := time.ParseInLocation(layout, normal, cmp.Or(zone, time.UTC)); err == nil {
			return now, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a date and time with an offset, such as 2026-03-02T09:00:00+01:00", text)
}

const (
	nowPlaceholder  = "{{now}}"
	zonePlaceholder = "{{time_zone}}"
)

// systemPrompt writes the clock into a prompt's placeholders, and appends the
// parts of it that have none. Either of now and zone may be zero.
func systemPrompt(prompt string, now time.Time, zone *time.Location) string {
	var nowText, zoneText string
	if zone != nil {
		now, zoneText = now.In(zone), zone.String()
	}
	if !now.IsZero() {
		nowText = now.Format("Monday 2006-01-02 15:04")
		if offset := "UTC" + now.Format("-07:00"); zone == nil {
			zoneText = offset
		} else {
			zoneText += " (" + offset + ")"
		}
	}
	var clock string
	if nowText != "" && !strings.Contains(prompt, nowPlaceholder) {
		clock = "Now: " + nowText + ". "
	}
	if zoneText != "" && !strings.Contains(prompt, zonePlaceholder) {
		clock += "Time zone: " + zoneText + "."
	}
	prompt = strings.ReplaceAll(strings.ReplaceAll(prompt, nowPlaceholder, nowText), zonePlaceholder, zoneText)
	return strings.TrimSpace(strings.TrimSpace(prompt) + "\n" + clock)
}
