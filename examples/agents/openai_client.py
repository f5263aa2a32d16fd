"""A retry loop on the plain OpenAI client, as an agent for `eval run --agent`.

pip install openai jsonschema
"""

import json
import sys
from typing import Any

from jsonschema import Draft202012Validator
from openai import OpenAI

RETRIES = 3


def problems(name: str, arguments: str, schemas: dict[str, Any]) -> list[str]:
    if name not in schemas:
        return [f"There is no tool {name}."]
    try:
        value = json.loads(arguments)
    except ValueError as error:
        return [f"The arguments are not JSON: {error}"]
    validator = Draft202012Validator(schemas[name], format_checker=Draft202012Validator.FORMAT_CHECKER)
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def run(model: str, messages: list[Any], tools: list[Any]) -> dict[str, Any]:
    client = OpenAI()  # It reads OPENAI_BASE_URL, which points at the trial's proxy.
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    for _ in range(1 + RETRIES):
        completion = client.chat.completions.create(model=model, messages=messages, tools=tools, temperature=0)
        reply = completion.choices[0].message
        calls = [call for call in reply.tool_calls or [] if call.type == "function"]
        errors = [problems(call.function.name, call.function.arguments, schemas) for call in calls]
        if not any(errors):
            return {"calls": [call.function.model_dump() for call in calls], "answer": reply.content or ""}
        messages.append(reply)
        for call, found in zip(calls, errors):
            result = "\n".join(found) or "Not run, as another call failed. Send it again."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return {"calls": [], "answer": "Sorry, I could not do that."}


if __name__ == "__main__":
    print(json.dumps(run(**json.load(sys.stdin))))
