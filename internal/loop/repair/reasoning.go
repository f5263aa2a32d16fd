package repair

import "strings"

// reasoningTags are the delimiters of a model's reasoning.
var reasoningTags = []struct {
	open, close string
	// implied means that a chat template may write the opener, so that a reply has only the closer.
	implied bool
}{
	{"<think>", "</think>", true},
	{"<thinking>", "</thinking>", true},
	{"[THINK]", "[/THINK]", true},
	{"<seed:think>", "</seed:think>", true},
	{"<|START_THINKING|>", "<|END_THINKING|>", true},
	{"<|channel>thought", "<channel|>", false},
	{"<|channel|>analysis<|message|>", "<|end|>", false},
}

// reasoningAt returns the length of the reasoning with which text starts, or 0.
// If it is a closer that was never opened, all the text before it was reasoning too.
func reasoningAt(text string) (size int, opened bool) {
	for _, tag := range reasoningTags {
		if strings.HasPrefix(text, tag.open) {
			_, after, _ := strings.Cut(text, tag.close)
			return len(text) - len(after), true
		}
		if tag.implied && strings.HasPrefix(text, tag.close) {
			return len(tag.close), false
		}
	}
	return 0, false
}

// Prose returns a reply's text without its reasoning, such as <think> blocks.
func Prose(content string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(content, "<[")
		if at < 0 {
			return strings.TrimSpace(out.String() + content)
		}
		size, opened := reasoningAt(content[at:])
		switch {
		case size == 0 || strings.HasSuffix(content[:at], "`"):
			out.WriteString(content[:at+1])
			size = 1
		case opened:
			out.WriteString(content[:at])
		default:
			out.Reset()
		}
		content = content[at+size:]
	}
}
