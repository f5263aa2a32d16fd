"""Writes the logs in the folder above with the libraries themselves.

    pip install openai pydantic-ai-slim langchain-openai langsmith langfuse litellm \
        opentelemetry-sdk opentelemetry-exporter-otlp-proto-http opentelemetry-instrumentation-openai-v2 \
        'opentelemetry-util-genai<1'
    python write.py NAME >../FILE

The model is scripted: it sends "half" for the minutes, and then corrects that.
One server on loopback plays the model and receives what the libraries export.
With "otel", an OTEL_EXPORTER_OTLP_ENDPOINT that is set gets the exports instead.
"""

import gzip
import json
import os
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PROMPT = "Half an hour for ada.l@club.example"
TOOLS = json.loads((Path(__file__).parent.parent / "tools.json").read_text())
exports: list[tuple[str, bytes]] = []


def completion(request: dict[str, Any]) -> dict[str, Any]:
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    message: dict[str, Any] = {"role": "assistant", "content": "Booked."}
    if turn < 2:
        arguments = json.dumps({"email": "ada.l@club.example", "minutes": ["half", 30][turn]}, separators=(",", ":"))
        call = {"id": f"call_number{turn}", "type": "function", "function": {"name": "book_court", "arguments": arguments}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn < 2 else "stop"}
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
    return {"id": f"chatcmpl-{turn}", "object": "chat.completion", "created": 1777885200, "model": "m", "choices": [choice], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = b""
        if self.path.endswith("/chat/completions"):
            answer = json.dumps(completion(json.loads(body))).encode()
        else:
            exports.append((self.path, gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body))
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if answer else "application/x-protobuf")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def converse(create: Callable[..., Any]) -> None:
    messages: list[Any] = [{"role": "user", "content": PROMPT}]
    for _ in range(2):
        reply = create(model="m", messages=list(messages), tools=TOOLS).choices[0].message
        messages.append(reply.model_dump(exclude_none=True))
        messages.append({"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "minutes must be an integer"})


def print_otlp() -> None:
    """Prints the exports as the Collector's file exporter does: OTLP JSON, with ids in hex."""
    import base64

    from google.protobuf.json_format import MessageToJson
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    def hex_ids(members: dict[str, Any]) -> dict[str, Any]:
        return {key: base64.b64decode(value).hex() if key in ("traceId", "spanId", "parentSpanId") else value for key, value in members.items()}

    for path, body in exports:
        request = (LogsData if path.endswith("/logs") else TracesData).FromString(body)
        print(json.dumps(json.loads(MessageToJson(request, use_integers_for_enums=True), object_hook=hex_ids), separators=(",", ":")))


def otel(url: str) -> None:
    os.environ.setdefault("OTEL_EXPORTER_OTLP_ENDPOINT", url)
    os.environ.setdefault("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    from openai import OpenAI
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    logs, traces = LoggerProvider(), TracerProvider()
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    OpenAIInstrumentor().instrument(logger_provider=logs, tracer_provider=traces)
    converse(OpenAI(base_url=url, api_key="none").chat.completions.create)
    logs.shutdown()
    traces.shutdown()
    print_otlp()


def langfuse(url: str) -> None:
    os.environ.update(LANGFUSE_BASE_URL=url, LANGFUSE_HOST=url, LANGFUSE_PUBLIC_KEY="pk-lf-none", LANGFUSE_SECRET_KEY="none")
    from langfuse import get_client
    from langfuse.openai import OpenAI

    converse(OpenAI(base_url=url, api_key="none").chat.completions.create)
    get_client().flush()
    print_otlp()


def pydantic_ai(url: str) -> None:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none")))

    @agent.tool_plain
    def book_court(email: str, minutes: int) -> str:
        return "booked"

    print(agent.run_sync(PROMPT).all_messages_json().decode())


def litellm(url: str) -> None:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import litellm

    logged = threading.Semaphore(0)

    def log(details: dict[str, Any], *_: Any) -> None:
        payload = details["standard_logging_object"]
        # Prices, headers and a stack trace are most of a payload.
        unread = ("metadata", "hidden_params", "model_map_information", "response_cost_failure_debug_info")
        print(json.dumps({key: value for key, value in payload.items() if key not in unread}, default=str))
        logged.release()

    def create(model: str, **request: Any) -> Any:
        response = litellm.completion(model=model, custom_llm_provider="openai", api_base=url, api_key="none", **request)
        logged.acquire(timeout=60)
        return response

    litellm.telemetry, litellm.success_callback = False, [log]
    converse(create)


def print_runs(run: Any) -> None:
    """Prints a tree of runs as list_runs gives them, without this machine's details."""
    from langsmith.client import _dumps_json
    from langsmith.schemas import Run

    fields = json.loads(_dumps_json(run._get_dicts_safe()))
    fields["extra"].pop("runtime", None)
    print(Run(**fields).model_dump_json(exclude_none=True))
    for child in run.child_runs:
        print_runs(child)


def langsmith(url: str) -> None:
    from langchain_core.tracers import LangChainTracer
    from langchain_openai import ChatOpenAI
    from langsmith import Client, trace, tracing_context
    from langsmith.wrappers import wrap_openai
    from openai import OpenAI

    client = Client(api_url=url, api_key="none", auto_batch_tracing=False, info={})
    if sys.argv[2:] != ["langchain"]:
        with tracing_context(enabled="local", client=client), trace("agent", client=client) as root:
            converse(wrap_openai(OpenAI(base_url=url, api_key="none")).chat.completions.create)
        return print_runs(root)

    class Tracer(LangChainTracer):
        def _persist_run(self, run: Any) -> None:
            print_runs(run)

        _persist_run_single = _update_run_single = staticmethod(lambda run: None)

    model = ChatOpenAI(model="m", base_url=url, api_key="none").bind_tools(TOOLS)
    messages: list[Any] = [("user", PROMPT)]
    for _ in range(2):
        reply = model.invoke(messages, {"callbacks": [Tracer(client=client)]})
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0]["id"], "content": "minutes must be an integer"}]


if __name__ == "__main__":
    writers: dict[str, Callable[[str], None]] = {"otel": otel, "langfuse": langfuse, "pydantic-ai": pydantic_ai, "langsmith": langsmith, "litellm": litellm}
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    writers[sys.argv[1]](f"http://127.0.0.1:{server.server_port}")
