package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// secretRule finds a secret, which is the first of its pattern's groups that matched.
type secretRule struct {
	// hints are in lower case. The pattern is tried only from just before one
	// to reach bytes after it, and on to the end of that word.
	hints   []string
	reach   int
	pattern *regexp.Regexp
}

func rule(hints string, reach int, pattern string) secretRule {
	return secretRule{strings.Fields(hints), reach, regexp.MustCompile(pattern)}
}

const (
	assigned = `["']?\s*(?:[:=]|=>|\bis\b:?)\s*`
	// withDigit tells a secret from a word of the sentence, as in "the token is missing".
	withDigit = `[\w.~+/-]*\d[\w.~+/=-]*`
)

var secretRules = []secretRule{
	rule("sk- sk_ pk_ rk_ whsec_", 1, `\b(?:sk-(?:proj-|ant-api\d\d-|ant-|or-v1-|svcacct-|live-|test-)?|[spr]k_(?:live|test)_|whsec_)([\w-]{16,}|\w*\d\w{5,})`),
	rule("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- hf_ npm_ gsk_ xai- pypi- shpat_ dop_v1_", 1,
		`\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|gsk_|xai-|pypi-|shpat_|dop_v1_)([A-Za-z0-9][\w-]{19,})`),
	rule("xox xapp-", 1, `\b(?:xox[abeprs]|xapp)-([\w-]{10,})`),
	rule("akia asia aiza ya29. sg.", 1, `\b(?:A[KS]IA([A-Z0-9]{16})\b|AIza([\w-]{30,})|ya29\.([\w.-]{20,})|SG\.([\w-]{16,}\.[\w-]{16,}))`),
	rule("eyj", 1, `\beyJ([\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)?)`),
	rule("hooks.slack.com", 1, `hooks\.slack\.com/services/([\w/]+)`),
	rule("-----begin", 16384, `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([\w\s+/=]+)`),
	rule("bearer", 32, `(?i)\bbearer\s+(`+withDigit+`|[\w.~+/=-]{20,})`),
	rule("authorization", 48, `(?i)authorization`+assigned+`["']?(?:basic|token)\s+([\w+/=-]{8,})`),
	rule("://", 1, `://[^\s:/@"']*:([^\s/@"']+)@`),
	rule("passw passphrase passcode pwd secret", 256, `(?i)(?:passw(?:or)?d|passphrase|passcode|pwd|secret)`+assigned+
		`(?:"([^"\n]{4,200})"|'([^'\n]{4,200})'|["']?([^\s"',;&}]*\d[^\s"',;&}]*))`),
	rule("pin cvv cvc otp ssn passport routing", 40,
		`(?i)\b(?:pin|cvv2?|cvc|otp|ssn|passport|routing)(?: code| number| no\.?)?(?: is:?| was)? #?([a-z]{0,2}\d{3,})(?:$|[^\w-])`),
	rule("key token", 32, `(?i)(?:(?:api|access|secret|private|auth|license)[ _-]?key|token|[?&]key)`+assigned+`["']?(`+withDigit+`|[\w+/=-]{20,})`),
}

// shortestSecret is the length of the shortest value that is taken for a secret, apart from a card's three digits.
const shortestSecret = 4

func (s *Scope) findSecrets(v *view) {
	folded := []byte(v.text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	for _, rule := range secretRules {
		for _, window := range rule.windows(folded) {
			for _, match := range rule.pattern.FindAllStringSubmatchIndex(v.text[window.start:window.end], -1) {
				group := 2 + slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 })
				start := window.start + match[group]
				end := start + len(strings.TrimRight(v.text[start:window.start+match[group+1]], "."))
				if isCode := end-start == len("123") && isDigits(v.text[start:end]); (end-start >= shortestSecret || isCode) && !v.isEdited(end-1) {
					s.maskSecret(v, start, end)
				}
			}
		}
	}
}

type window struct{ start, end int }

// windows are the stretches around a rule's hints, in order. Patterns are too slow to run over all the text.
func (r secretRule) windows(folded []byte) []window {
	const before = 12
	var places []int
	for _, hint := range r.hints {
		for from := 0; ; {
			i := bytes.Index(folded[from:], []byte(hint))
			if i < 0 {
				break
			}
			places, from = append(places, from+i), from+i+len(hint)
		}
	}
	slices.Sort(places)
	var windows []window
	for _, at := range places {
		if len(windows) == 0 || at-before > windows[len(windows)-1].end {
			windows = append(windows, window{start: max(0, at-before)})
		}
		// A window ends at a space, so that it cuts no value short.
		last := &windows[len(windows)-1]
		last.end = min(len(folded), max(last.end, at+r.reach))
		for last.end < len(folded) && folded[last.end] > ' ' {
			last.end++
		}
	}
	return windows
}
