package redact

import (
	"regexp"
	"sort"
	"strings"
)

// label is a prefix such as "CUST-", which says what a value is and not whose.
var label = regexp.MustCompile(`^\pL+[-_:#=/]+`)

func (s *Scope) findPattern(v *view, pattern *regexp.Regexp) {
	group := 2 * max(0, pattern.SubexpIndex("value"))
	mask := func(start, end int) {
		if prefix := label.FindString(v.text[start:end]); len(prefix) < end-start && namesOnlyPrefix(pattern, prefix, v.text[start:end]) {
			start += len(prefix)
		}
		s.maskSecret(v, start, end)
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(v.text, -1) {
		if match[group] < match[group+1] {
			mask(match[group], match[group+1])
		}
	}
	if !strings.Contains(pattern.String(), `\\`) || v.offsets == nil {
		return
	}
	// In a value such as CORP\tom, the backslash starts no escape.
	inView := func(offset int) int {
		return sort.Search(len(v.offsets), func(i int) bool { return int(v.offsets[i]) >= offset })
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(v.source, -1) {
		if start, end := inView(match[group]), inView(match[group+1]); start < end {
			mask(start, end)
		}
	}
}

// namesOnlyPrefix reports whether a pattern names the prefix, but not the whole value.
func namesOnlyPrefix(pattern *regexp.Regexp, prefix, value string) bool {
	source := strings.ToLower(strings.ReplaceAll(pattern.String(), `\`, ""))
	return strings.Contains(source, strings.ToLower(prefix)) && !strings.Contains(source, strings.ToLower(value))
}
