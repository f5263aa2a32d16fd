"""Asks through the official OpenAI and Ollama clients, streamed and not.

Arguments: the proxy's address, the tools as JSON, and the prompts. For each
route and prompt it prints a line of JSON with what the client made of the reply.
"""

import json
import sys
from typing import Any, Callable

import ollama
import openai

address, tools, prompts = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]
openai_client = openai.OpenAI(base_url=address + "/v1", api_key="unused", max_retries=0)
ollama_client = ollama.Client(host=address)

Messages = list[Any]
# The text, the arguments of each call, and the prompt tokens.
Reply = tuple[str, list[Any], int]


def read_completion(completion: Any) -> Reply:
    message = completion.choices[0].message
    calls = message.tool_calls or []
    assert message.role == "assistant", message
    assert all(call.id and call.type == "function" for call in calls), calls
    assert completion.choices[0].finish_reason == ("tool_calls" if calls else "stop"), completion
    return message.content or "", [json.loads(call.function.arguments) for call in calls], completion.usage.prompt_tokens


def openai_whole(messages: Messages) -> Reply:
    return read_completion(openai_client.chat.completions.create(model="m", messages=messages, tools=tools))


def openai_streamed(messages: Messages) -> Reply:
    with openai_client.chat.completions.stream(model="m", messages=messages, tools=tools, stream_options={"include_usage": True}) as stream:
        return read_completion(stream.get_final_completion())


def read_chunks(chunks: list[ollama.ChatResponse]) -> Reply:
    assert chunks[-1].done, chunks
    calls = [dict(call.function.arguments) for chunk in chunks for call in chunk.message.tool_calls or []]
    return "".join(chunk.message.content or "" for chunk in chunks), calls, chunks[-1].prompt_eval_count or 0


def ollama_whole(messages: Messages) -> Reply:
    return read_chunks([ollama_client.chat("m", messages, tools=tools)])


def ollama_streamed(messages: Messages) -> Reply:
    return read_chunks(list(ollama_client.chat("m", messages, tools=tools, stream=True)))


routes: list[Callable[[Messages], Reply]] = [openai_whole, openai_streamed, ollama_whole, ollama_streamed]
for route in routes:
    for prompt in prompts:
        try:
            text, calls, tokens = route([{"role": "user", "content": prompt}])
            result = {"text": text, "calls": calls, "tokens": tokens}
        except (openai.APIStatusError, ollama.ResponseError) as error:
            result = {"status": error.status_code}
        print(json.dumps({"route": route.__name__, "prompt": prompt, "result": result}, separators=(",", ":"), sort_keys=True))
