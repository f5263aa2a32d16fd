package proxy

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/loop/repair"
)

// holdback follows a reply's text, and knows how much of it cannot be part of
// a call. Each byte is looked at a bounded number of times.
type holdback struct {
	tools *contract.Set
	text  []byte
	// proseEnd is the length of the text that is known to be prose.
	proseEnd int
	// foundCall means that the text from proseEnd on is a call, and no more is looked at.
	foundCall bool

	// While depth is above 0, the brackets that opened after proseEnd have been followed up to cursor.
	cursor, depth     int
	inString, escaped bool
}

// maxLeadIn bounds the text that may come before it is plain what follows.
const maxLeadIn = 96

const leadIn = "(?:`+\\w*\\s*)?(?:\\[\\s*)?"

var (
	callMarkup = regexp.MustCompile(`^` + leadIn + `(?:<[|｜]|<[\w:]*(?i:tool|function|invoke)|\[TOOL_|functools\[|Action:\s*(?:` + "```" + `|[\[{])|[\w.-]+:\d+\s*<\|)`)
	opensJSON  = regexp.MustCompile(`^` + leadIn + `\{\s*(?:["']|\w+\s*:)`)
	opensCall  = regexp.MustCompile(`^` + leadIn + `(?:print\()?([\w.-]+)\(`)
	// undecided is the start of any of these, at the end of the text.
	undecided = regexp.MustCompile(`^` + leadIn + `(?:\{\s*\w*\s*|<[\w:]*|print\(|(?:print\()?([\w.-]*)(?::\d*\s*[<\x60]*)?)$`)
)

// add takes the next piece of text.
func (h *holdback) add(piece string) {
	h.text = append(h.text, piece...)
	for !h.foundCall && h.proseEnd < len(h.text) {
		if h.depth > 0 {
			if !h.followBrackets() {
				return
			}
			if h.foundCall = len(repair.Judge(h.tools, chat.Reply{Content: string(h.text[h.proseEnd:h.cursor])}, false)) > 0; !h.foundCall {
				h.proseEnd = h.cursor
			}
			continue
		}
		if !h.classifyNext() {
			return
		}
	}
}

// classifyNext decides what begins at proseEnd, or reports that it is too soon to say.
func (h *holdback) classifyNext() bool {
	rest := h.text[h.proseEnd:]
	window := rest[:min(len(rest), maxLeadIn)]
	word := len(window) - len(bytes.TrimLeftFunc(window, isNamePart))
	marked := strings.IndexByte("`[{<", rest[0]) >= 0
	midWord := h.proseEnd > 0 && isNamePart(rune(h.text[h.proseEnd-1]))
	if !marked && (word == 0 || midWord || word < len(window) && strings.IndexByte("([:", window[word]) < 0) {
		h.proseEnd += max(word, 1)
		return true
	}
	if !marked && word == len(window) && !h.mayBecomeName(string(window)) {
		h.proseEnd += word
		return true
	}
	if callMarkup.Match(window) {
		h.foundCall = true
		return false
	}
	if opensJSON.Match(window) {
		h.cursor, h.depth = h.proseEnd+bytes.IndexByte(window, '{')+1, 1
		return true
	}
	if name := opensCall.FindSubmatchIndex(window); name != nil && h.tools.Resolve(string(window[name[2]:name[3]])) != nil {
		h.cursor, h.depth = h.proseEnd+name[1], 1
		return true
	}
	if len(rest) < maxLeadIn {
		if parts := undecided.FindSubmatch(window); parts != nil && (marked || h.mayBecomeName(string(parts[1]))) {
			return false
		}
	}
	h.proseEnd += max(word, 1)
	return true
}

func isNamePart(r rune) bool {
	return r == '_' || r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func (h *holdback) mayBecomeName(word string) bool {
	begun := func(name string) bool { return strings.HasPrefix(name, word) }
	return strings.HasPrefix(word, "functions.") || slices.ContainsFunc([]string{"functions.", "functools", "print", "Action"}, begun) ||
		slices.ContainsFunc(h.tools.Names(), begun)
}

// followBrackets moves the cursor on, and reports whether the brackets have closed.
func (h *holdback) followBrackets() bool {
	for ; h.depth > 0 && h.cursor < len(h.text); h.cursor++ {
		switch c := h.text[h.cursor]; {
		case h.escaped:
			h.escaped = false
		case c == '"':
			h.inString = !h.inString
		case h.inString:
			h.escaped = c == '\\'
		case c == '{' || c == '(':
			h.depth++
		case c == '}' || c == ')':
			h.depth--
		}
	}
	return h.depth == 0
}

// prose is the text before the first thing that may be a call, once the reply is over.
func (h *holdback) prose() string {
	if h.foundCall || h.depth > 0 {
		return string(h.text[:h.proseEnd])
	}
	return string(h.text)
}
