package wire

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// Lost stands in raw text for a character that was split over tokens.
const Lost = "\uFFFD"

// Recover holds a served reply against the model's raw text. Where the server
// dropped, renamed or changed a call, the text takes the calls' place as
// Swallowed. Calls that are true to the text stay, with the model's own key
// order and digits. Without raw text the reply stands.
func Recover(reply chat.Reply, raw string, tools []chat.Tool) chat.Reply {
	if raw == "" || raw == reply.Content {
		return reply
	}
	answer, ok := afterThinking(raw, reply.Thinking)
	if !ok {
		return reply
	}
	if len(reply.Calls) == 0 {
		reply.Swallowed = textAfterContent(answer, reply.Content)
		return reply
	}
	// Text after the calls stays in answer, since repair must see that it follows them.
	var after int
	if start, end, ok := locate(answer, reply.Content); ok && isBlank(answer[:start]) {
		answer = answer[end:]
	} else if ok && isBlank(answer[end:]) {
		after = len(answer) - start
	}
	if calls, ok := asWritten(reply.Calls, answer[:len(answer)-after], tools); ok {
		reply.Calls = calls
	} else {
		reply.Calls, reply.Swallowed = nil, strings.TrimSpace(answer)
	}
	return reply
}

// RecoverText is Recover for a reply decoded under a schema. That is all text,
// even if the server took some of it for a call.
func RecoverText(reply chat.Reply, raw string) chat.Reply {
	if len(reply.Calls) == 0 && reply.Content != "" {
		return reply
	}
	if answer, ok := afterThinking(raw, reply.Thinking); ok && !isBlank(answer) {
		reply.Content, reply.Calls = strings.TrimSpace(answer), nil
	}
	return reply
}

var (
	thinkingEnd  = regexp.MustCompile(`^\s*(</[a-z_:]*think[a-z]*>|\[/THINK\]|<channel\|>)`)
	emptyThought = regexp.MustCompile(`^\s*<think>\s*(</think>|$)`)
	controlToken = regexp.MustCompile(`<\|[a-z_]+\|>|</s>|<(end_of_turn|eos|turn\|)>`)
)

func afterThinking(raw, thinking string) (string, bool) {
	if strings.TrimSpace(thinking) == "" {
		if strings.Contains(raw, "<think>") {
			return emptyThought.ReplaceAllString(raw, ""), true
		}
		return raw, true
	}
	_, end, ok := locate(raw, thinking)
	return thinkingEnd.ReplaceAllString(raw[end:], ""), ok
}

func isBlank(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text[0] == '<' && strings.TrimSpace(controlToken.ReplaceAllString(text, "")) == ""
}

// textAfterContent is the text that follows the content which the server passed on.
func textAfterContent(answer, content string) string {
	if strings.TrimSpace(content) != "" {
		_, end, ok := locate(answer, content)
		if !ok || strings.HasSuffix(skeleton(controlToken.ReplaceAllString(answer, ""), nil), skeleton(content, nil)) {
			return ""
		}
		// A parser also holds back a last character that could have begun its tag.
		if answer = strings.TrimSpace(answer[end:]); len(answer) < len("<tool") {
			return ""
		}
	}
	if isBlank(answer) {
		return ""
	}
	return strings.TrimSpace(answer)
}

// locate finds served text in raw text, in spite of trimmed space and lost characters.
func locate(raw, served string) (start, end int, ok bool) {
	if served = strings.TrimSpace(served); served == "" {
		return 0, 0, true
	}
	if i := strings.Index(raw, served); i >= 0 {
		return i, i + len(served), true
	}
	var offsets []int
	wanted := skeleton(served, nil)
	i := strings.Index(skeleton(raw, &offsets), wanted)
	if i < 0 {
		return 0, 0, false
	}
	return offsets[i], append(offsets, len(raw))[i+len(wanted)], true
}

// skeleton drops white space and makes each run of non-ASCII text one byte.
// Offsets, if wanted, gets the place in text of each byte of the skeleton.
func skeleton(text string, offsets *[]int) string {
	var out []byte
	for i := range len(text) {
		c := min(text[i], utf8.RuneSelf)
		if c <= ' ' || c == utf8.RuneSelf && len(out) > 0 && out[len(out)-1] == c {
			continue
		}
		out = append(out, c)
		if offsets != nil {
			*offsets = append(*offsets, i)
		}
	}
	return string(out)
}

// SameText reports whether whole is the text of which lossy lost characters.
func SameText(lossy, whole string) bool { return skeleton(lossy, nil) == skeleton(whole, nil) }

// asWritten returns the served calls with their arguments as the model wrote
// them, or false if the text holds other calls than these.
func asWritten(served []chat.Call, text string, tools []chat.Tool) ([]chat.Call, bool) {
	for _, markup := range []string{"<function=", "<arg_key>", "<parameter", `<|"|>`, "<escape>"} {
		if strings.Contains(text, markup) {
			// Values are not JSON here, so only the number of calls can be checked.
			return served, strings.Count(text, "<function=")+strings.Count(text, "<|tool_call>") <= len(served)
		}
	}
	objects, broken := objectsIn(text)
	if broken {
		return nil, false
	}
	// Some formats name the tool outside the JSON, which is then just the arguments.
	if calls, ok := restoreAll(served, objects); ok {
		return calls, !renamed(served, text)
	}
	var names []string
	var arguments []jsonval.Raw
	for _, object := range objects {
		eachCall(object, tools, func(name string, value jsonval.Raw) {
			names, arguments = append(names, name), append(arguments, value)
		})
	}
	if len(names) == 0 {
		return served, !renamed(served, text)
	}
	if !slices.EqualFunc(served, names, func(call chat.Call, name string) bool {
		return call.Name == name || strings.Contains(name, Lost) && SameText(name, call.Name)
	}) {
		return nil, false
	}
	return restoreAll(served, arguments)
}

var callHead = regexp.MustCompile(`^\{\s*["']?(name|arguments|parameters|function)["']?\s*:`)

// objectsIn lists the outermost JSON objects of a text. Broken means that one
// which begins like a call is malformed, or that the last is unfinished.
func objectsIn(text string) (objects []jsonval.Raw, broken bool) {
	const maxStrayBraces = 64
	var decoder jsontext.Decoder
	for stray := 0; stray < maxStrayBraces; {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return objects, false
		}
		text = text[start:]
		decoder.Reset(strings.NewReader(text), jsontext.AllowInvalidUTF8(true))
		value, err := decoder.ReadValue()
		switch {
		case err == nil:
			objects, text = append(objects, jsonval.Raw(text[:len(value)])), text[len(value):]
		case errors.Is(err, io.ErrUnexpectedEOF) || callHead.MatchString(text):
			return nil, true
		default:
			text = text[1:]
			stray++
		}
	}
	return objects, false
}

// eachCall visits the call objects in a value, through any wrappers.
func eachCall(value jsonval.Raw, tools []chat.Tool, visit func(name string, arguments jsonval.Raw)) {
	if fields := value.Fields(); fields["name"].IsString() {
		name, arguments := fields["name"].Text(), fields.First("arguments", "parameters").Embedded()
		if arguments != nil || slices.ContainsFunc(tools, func(tool chat.Tool) bool { return tool.Name == name }) {
			visit(name, arguments)
		}
		return
	}
	value.Members(func(_ string, member jsonval.Raw) { eachCall(member, tools, visit) })
	for _, item := range value.Items() {
		eachCall(item, tools, visit)
	}
}

// renamed reports whether a served name occurs only inside a longer one.
func renamed(served []chat.Call, text string) bool {
	return slices.ContainsFunc(served, func(call chat.Call) bool {
		return strings.Contains(text, call.Name) && !regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(call.Name)+`(\W|$)`).MatchString(text)
	})
}

func restoreAll(served []chat.Call, written []jsonval.Raw) ([]chat.Call, bool) {
	if len(served) != len(written) {
		return nil, false
	}
	calls := slices.Clone(served)
	for i, arguments := range written {
		if arguments == nil {
			arguments = jsonval.Raw("{}")
		}
		if arguments.IsObject() && (string(arguments) == served[i].Arguments || arguments.Verbatim() == served[i].Arguments) {
			continue
		}
		restored, ok := restore(nil, arguments, jsonval.Raw(served[i].Arguments))
		if !ok {
			return nil, false
		}
		calls[i].Arguments = string(restored)
	}
	return calls, true
}

// restore appends a value with the order and digits that were written and the
// characters that were served, or fails if the two differ in anything else.
func restore(out []byte, written, served jsonval.Raw) ([]byte, bool) {
	switch kind := jsontext.Value(written).Kind(); {
	case kind != jsontext.Value(served).Kind():
		return nil, false
	case written.IsObject():
		return restoreObject(out, written, served)
	case written.IsArray():
		items, servedItems := written.Items(), served.Items()
		ok := len(items) == len(servedItems)
		out = append(out, '[')
		for i := 0; ok && i < len(items); i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, ok = restore(out, items[i], servedItems[i])
		}
		return append(out, ']'), ok
	case kind == '0':
		exact, _ := json.Number(written).Float64()
		rounded, _ := json.Number(served).Float64()
		return append(out, written...), exact == rounded
	case written.Text() != served.Text():
		return append(out, jsonval.Quote(served.Text())...), strings.Contains(written.Text(), Lost) && SameText(written.Text(), served.Text())
	}
	return append(out, written...), true
}

func restoreObject(out []byte, written, served jsonval.Raw) ([]byte, bool) {
	members, ok := served.Fields(), true
	out = append(out, '{')
	written.Members(func(name string, value jsonval.Raw) {
		if !ok {
			return
		}
		if members[name] == nil && strings.Contains(name, Lost) {
			for candidate, member := range members {
				if _, same := restore(nil, value, member); same && SameText(name, candidate) {
					name = candidate
					break
				}
			}
		}
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name)
		out, ok = restore(append(out, ':'), value, members[name])
		delete(members, name)
	})
	return append(out, '}'), ok && len(members) == 0
}
