package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// testAgent retries while a call holds a quoted number, and then does what its argument says.
func testAgent() {
	stdin, _ := io.ReadAll(os.Stdin)
	if bytes.Contains(stdin, []byte("expect")) {
		panic("the agent was shown the expectation")
	}
	input := jsonval.Raw(stdin).Fields()
	messages, mode := input["messages"].Items(), os.Args[1]
	var reply chat.Reply
	for range 2 {
		body := fmt.Sprintf(`{"model": %s, "tools": %s, "messages": %s}`, input["model"], input["tools"], jsonval.List(messages...))
		response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			panic(err)
		}
		data, _ := io.ReadAll(response.Body)
		response.Body.Close()
		var output wire.Output
		_, _ = output.AddOpenAI(data)
		if reply = output.Served(); mode != "retries" || len(reply.Calls) == 0 || !strings.Contains(reply.Calls[0].Arguments, `"30"`) {
			break
		}
		feedback := chat.Message{Role: chat.ToolRole, CallID: reply.Calls[0].ID, Content: "No quotes, please."}
		messages = append(messages, jsonval.Raw(jsonval.Encode(reply.Message())), jsonval.Raw(jsonval.Encode(feedback)))
	}
	switch fmt.Fprintln(os.Stderr, "my key is", os.Getenv("MY_KEY")); mode {
	case "babbles":
		fmt.Println("All done!")
		return
	case "coerces":
		reply.Calls[0].Arguments = strings.ReplaceAll(reply.Calls[0].Arguments, `"30"`, "30")
	}
	fmt.Printf("a line of logging\n{\"calls\": %s, \"answer\": %s}\n", jsonval.Encode(reply.Calls), jsonval.Encode(reply.Content))
	if mode == "crashes" {
		os.Exit(7)
	}
}
