package generate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"toolmend/internal/contract"
)

const maxTextLength = 400

// text tries the likeliest sources first, and takes the first value that the schema accepts.
func (s *sampler) text(name string, node *contract.Node) string {
	format, _ := keyword[string](node, "format")
	pattern, _ := keyword[string](node, "pattern")
	description, _ := keyword[string](node, "description")
	var candidates []string
	if text := s.textOfFormat(format); text != "" {
		candidates = append(candidates, text)
	}
	if hints := exampleHints(description); len(hints) > 0 {
		candidates = append(candidates, pick(s, hints))
	}
	if text := s.textForName(name); text != "" {
		candidates = append(candidates, text)
	}
	if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil && pattern != "" {
		var matching strings.Builder
		s.patternBudget = 4 * maxTextLength
		s.writeMatch(&matching, tree)
		candidates = append(candidates, matching.String())
	}
	if index := slices.IndexFunc(candidates, func(text string) bool { return node.Accepts(text) }); index >= 0 {
		return candidates[index]
	}
	s.fillers++
	word := pick(s, plainWords)
	length := int(min(max(numberKeyword(node, "minLength", 0), float64(len(word))), numberKeyword(node, "maxLength", maxTextLength), maxTextLength))
	return strings.Repeat(word, 1+length/len(word))[:length]
}

var (
	hintList   = regexp.MustCompile(`(?i)(?:\be\.g\.|\bfor example|\bsuch as|\bexamples?:)[,:]?\s+(.+?)(?:\.\s|\.?$|\)|;|\n)`)
	quotedHint = regexp.MustCompile("\"([^\"]+)\"|'([^']+)'|`([^`]+)`")
)

// exampleHints finds the values in a description such as `A ticker, e.g. "AAPL" or "MSFT"`.
func exampleHints(description string) []string {
	list := hintList.FindStringSubmatch(description)
	if list == nil {
		return nil
	}
	var hints []string
	for _, quoted := range quotedHint.FindAllStringSubmatch(list[1], -1) {
		hints = append(hints, strings.Join(quoted[1:], ""))
	}
	if hints == nil && len(strings.Fields(list[1])) <= 3 && !strings.Contains(list[1], " or ") {
		return list[1:]
	}
	return hints
}

func (s *sampler) textOfFormat(format string) string {
	switch format {
	case "date-time":
		return s.nextTime(time.Hour).Format(time.RFC3339)
	case "date":
		return s.nextTime(24 * time.Hour).Format(time.DateOnly)
	case "time":
		return s.nextTime(time.Hour).Format("15:04:05Z07:00")
	case "duration":
		return fmt.Sprintf("PT%dM", 5*(1+s.random.IntN(11)))
	case "email", "idn-email":
		return strings.ToLower(strings.ReplaceAll(pick(s, people), " ", ".")) + "@example.com"
	case "uri", "url", "iri", "uri-reference":
		return "https://example.com/" + pick(s, plainWords)
	case "hostname":
		return pick(s, plainWords) + ".example.com"
	case "ipv4":
		return fmt.Sprint("192.0.2.", 1+s.random.IntN(250))
	case "ipv6":
		return fmt.Sprint("2001:db8::", 1+s.random.IntN(999))
	case "uuid":
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x",
			s.random.Uint32(), s.random.IntN(1<<16), s.random.IntN(1<<12), s.random.IntN(1<<12), s.random.Int64N(1<<48))
	default:
		return ""
	}
}

func (s *sampler) nextTime(unit time.Duration) time.Time {
	if s.last.IsZero() {
		year, month, day := s.now.Date()
		s.last = time.Date(year, month, day+2+s.random.IntN(20), 9+s.random.IntN(7), 30*s.random.IntN(2), 0, 0, s.now.Location())
	} else {
		s.last = s.last.Add(unit * time.Duration(1+s.random.IntN(2)))
	}
	return s.last
}

// writeMatch writes some text that a regular expression matches.
func (s *sampler) writeMatch(out *strings.Builder, tree *syntax.Regexp) {
	times, parts := 1, tree.Sub
	switch tree.Op {
	case syntax.OpLiteral:
		out.WriteString(string(tree.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune('a' + s.random.Int32N(26))
	case syntax.OpCharClass:
		out.WriteRune(s.inClass(tree.Rune))
	case syntax.OpAlternate:
		parts = []*syntax.Regexp{pick(s, parts)}
	case syntax.OpQuest:
		times = s.random.IntN(2)
	case syntax.OpStar, syntax.OpPlus:
		times = 3 + s.random.IntN(3)
	case syntax.OpRepeat:
		if times = max(tree.Min, 3+s.random.IntN(3)); tree.Max >= 0 {
			times = min(times, tree.Max)
		}
	}
	for range times {
		for _, part := range parts {
			// The budget also ends repeats that are nested and write nothing.
			if s.patternBudget--; s.patternBudget > 0 {
				s.writeMatch(out, part)
			}
		}
	}
}

// inClass picks from a class's ranges, given as pairs: a letter or digit if it has one.
func (s *sampler) inClass(ranges []rune) rune {
	for _, preferred := range []string{"abcdefghijkmnpqrstuvwxyz123456789", "ABCDEFGHJKLMNPQRSTUVWXYZ", "-_.0 "} {
		var allowed []rune
		for pair := range slices.Chunk(ranges, 2) {
			for _, r := range preferred {
				if pair[0] <= r && r <= pair[1] {
					allowed = append(allowed, r)
				}
			}
		}
		if len(allowed) > 0 {
			return pick(s, allowed)
		}
	}
	if len(ranges) == 0 {
		return ' '
	}
	return ranges[0]
}
