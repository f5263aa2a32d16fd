package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// The keys that a case's messages may have. Those from "id" or "annotations"
// on come with messages that were copied from a log, and are ignored.
var (
	messageKeys = strings.Fields(`role content tool_calls tool_call_id name tool_name reasoning_content reasoning thinking refusal images audio function_call
		id annotations parsed cache_control reasoning_details thinking_blocks provider_specific_fields`)
	callKeys     = strings.Fields("function id type index extra_content provider_specific_fields")
	functionKeys = strings.Fields("name arguments index parsed_arguments")
	partKeys     = strings.Fields("type text refusal annotations citations logprobs cache_control")
	textKeys     = strings.Fields("role tool_call_id name tool_name reasoning_content reasoning thinking refusal text")
)

// writtenMessage is a message of a case. It reports unknown keys as typos, where
// chat.ReadMessage would ignore them.
type writtenMessage chat.Message

func (w *writtenMessage) UnmarshalJSON(data []byte) error {
	fields, err := knownFields(data, messageKeys)
	if err != nil {
		return err
	}
	*w = writtenMessage(chat.ReadMessage(fields).Message)
	switch content := fields["content"]; {
	case len(fields["images"].Items()) > 0 || fields.Has("audio"):
		return errors.New("images and audio are not supported: a case holds text only")
	case fields.Has("function_call"):
		return errors.New(`"function_call" is the retired form: write the call under "tool_calls"`)
	case !content.Exists() && w.Role == chat.User:
		return errors.New(`a user message needs "content"`)
	case content.Exists() && !content.IsString() && !content.IsArray():
		return errorAt("/content", "must be text, null or a list of text parts")
	case fields.Has("tool_calls") && !fields["tool_calls"].IsArray():
		return errorAt("/tool_calls", "must be a list")
	}
	for i, call := range fields["tool_calls"].Items() {
		if arguments := call.Get("function", "arguments"); arguments.IsObject() {
			w.Calls[i].Arguments = string(compact(slices.Clone([]byte(arguments))))
		}
	}
	return cmp.Or(checkItems(fields, "content", checkPart), checkItems(fields, "tool_calls", checkWrittenCall))
}

func checkItems(fields jsonval.Fields, key string, check func(jsonval.Raw) error) error {
	for i, item := range fields[key].Items() {
		if err := check(item); err != nil {
			return textfile.At(fmt.Sprintf("/%s/%d", key, i), err)
		}
	}
	return nil
}

func checkPart(part jsonval.Raw) error {
	// A picture's keys are unknown too, but its type is the better complaint.
	if kind := part.Get("type").Text(); kind != "" && kind != "refusal" && !strings.HasSuffix(kind, "text") {
		return fmt.Errorf("a part of type %.40q is not supported: a case holds text only", kind)
	}
	_, err := knownFields(part, partKeys)
	return err
}

func checkWrittenCall(call jsonval.Raw) error {
	fields, err := knownFields(call, callKeys)
	if err != nil {
		return err
	}
	if !fields.Has("function") {
		return errors.New(`a call needs "function": {"name": ..., "arguments": ...}`)
	}
	if _, err := knownFields(fields["function"], functionKeys); err != nil {
		return textfile.At("/function", err)
	}
	return nil
}

// knownFields opens an object that has only the known keys, with text where text belongs.
func knownFields(object jsonval.Raw, known []string) (jsonval.Fields, error) {
	fields := object.Fields()
	if fields == nil {
		return nil, fmt.Errorf("must be an object, not %.40s", object)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, key) {
			return nil, textfile.UnknownKey(key, known)
		}
		if slices.Contains(textKeys, key) && fields.Has(key) && !fields[key].IsString() {
			return nil, errorAt("/"+key, "must be text in quotes, not %.40s", fields[key])
		}
	}
	return fields, nil
}
