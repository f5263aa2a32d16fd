"""LangGraph's ToolNode loop, as an agent for `eval run --agent`.

pip install langgraph langchain-ollama jsonschema
"""

import json
import sys
from itertools import takewhile
from typing import Any

from jsonschema import Draft202012Validator
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.tools import StructuredTool
from langchain_ollama import ChatOllama
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

RETRIES = 3


def as_tool(spec: dict[str, Any], calls: list[dict[str, Any]]) -> StructuredTool:
    """A tool that notes a valid call in place of running it."""

    def note(**arguments: Any) -> str:
        # LangChain validates Pydantic models, but not a JSON Schema.
        validator = Draft202012Validator(spec["parameters"], format_checker=Draft202012Validator.FORMAT_CHECKER)
        if errors := [f"{error.json_path}: {error.message}" for error in validator.iter_errors(arguments)]:
            raise ValueError("; ".join(errors))
        calls.append({"name": spec["name"], "arguments": arguments})
        return "Done."

    return StructuredTool(name=spec["name"], description=spec.get("description", ""), args_schema=spec["parameters"], func=note)


def after_tools(state: MessagesState) -> str:
    """Goes back to the model only if a call failed: there are no real results to answer from."""
    results = takewhile(lambda message: isinstance(message, ToolMessage), reversed(state["messages"]))
    return "model" if any(getattr(result, "status", "") == "error" for result in results) else END


def run(model: str, messages: list[Any], tools: list[Any]) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []
    # It reads OLLAMA_HOST, which points at the trial's proxy.
    llm = ChatOllama(model=model, temperature=0, num_predict=1024).bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [llm.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([as_tool(tool["function"], calls) for tool in tools], handle_tool_errors=True))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_conditional_edges("tools", after_tools)
    try:
        state = graph.compile().invoke({"messages": convert_to_messages(messages)}, {"recursion_limit": 2 * (1 + RETRIES)})
    except GraphRecursionError:
        return {"calls": calls, "answer": ""}
    last = state["messages"][-1]
    return {"calls": calls, "answer": last.text if isinstance(last, AIMessage) else ""}


if __name__ == "__main__":
    print(json.dumps(run(**json.load(sys.stdin))))
