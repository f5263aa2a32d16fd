package english

import (
	"strings"
	"time"
)

// zoneNames maps the words that people use for a zone to its name in the zone database.
var zoneNames = func() map[string]string {
	names := map[string]string{}
	for zone, words := range map[string]string{
		"UTC": "utc gmt z", "America/New_York": "et est edt eastern", "America/Chicago": "ct cdt",
		"America/Denver": "mt mst mdt mountain", "America/Los_Angeles": "pt pst pdt pacific",
		"Europe/London": "bst uk british", "Europe/Berlin": "cet cest", "Europe/Athens": "eet eest",
		"Asia/Kolkata": "india indian", "Asia/Tokyo": "jst japan", "Asia/Shanghai": "china beijing",
		"Asia/Seoul": "kst korea", "Asia/Singapore": "sgt", "Australia/Sydney": "aest aedt",
		// Each of these stands for several zones.
		"": "ist cst central",
	} {
		for word := range strings.FieldsSeq(words) {
			names[word] = zone
		}
	}
	return names
}()

// zoneAt reads "PST", "UTC+2", "+01:00" or "New York time" after a time. Unknown is
// true of a zone that is named but cannot be found.
func (t *Text) zoneAt(from int) (zone *time.Location, end int, unknown bool) {
	i := t.Skip(t.Skip(from, "(", ","), "in")
	if zone, end := t.OffsetAt(t.Skip(i, "utc", "gmt")); zone != nil && (t.Is(i, "utc", "gmt") || strings.Count(t.At(from-1).Text, ":") == 2) {
		return zone, end, false
	}
	for last := i + 1; last <= i+3 && t.At(last-1).Kind == Word && !t.Is(last-1, "time"); last++ {
		name, known := zoneNames[t.At(i).Text]
		switch {
		case t.Is(last, "time", "timezone") && !t.Is(last-1, "my", "our", "local", "the", "that", "this", "a", "any", "what", "same", "good"):
			if !known && !t.At(i).Capital && !t.Is(i, "his", "her", "their", "your") && cityZone(t.Quote(Span{i, last})) == nil {
				return nil, from, false
			}
			end = last + 1
		case known && last == i+1 && (len(t.At(i).Text) <= 4 && !t.Is(i, "uk") || t.Is(i, "eastern", "pacific", "central")) && !t.Is(last, "time", "standard", "daylight"):
			end = last
		default:
			continue
		}
		if !known {
			zone = cityZone(t.Quote(Span{i, last}))
		} else if name != "" {
			zone, _ = time.LoadLocation(name)
		}
		return zone, end, zone == nil
	}
	return nil, from, false
}

// OffsetAt reads "+2" or "-05:30" as a zone. It gives nil if there is none.
func (t *Text) OffsetAt(i int) (zone *time.Location, end int) {
	if !t.Is(i, "+", "-") || t.At(i+1).Kind != Digits {
		return nil, i
	}
	hours, minutes, _ := strings.Cut(t.At(i+1).Text, ":")
	offset, err := time.ParseDuration(t.At(i).Text + hours + "h0" + minutes + "m")
	if err != nil || offset.Abs() > 14*time.Hour {
		return nil, i
	}
	return time.FixedZone("", int(offset.Seconds())), i + 2
}

// cityZone finds the zone that is named after a city.
func cityZone(city string) *time.Location {
	words := strings.Fields(Fold(city))
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	for _, region := range []string{"Europe", "America", "Asia", "Australia", "Africa", "Pacific"} {
		if zone, err := time.LoadLocation(region + "/" + strings.Join(words, "_")); err == nil {
			return zone
		}
	}
	return nil
}
