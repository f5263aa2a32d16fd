#!/usr/bin/env bash
# Runs the example's suite against its MCP server: run.sh MODEL [flags of eval run]
set -euo pipefail
model=${1:?name an Ollama model that can call tools, such as qwen3:4b}
embedder=${FINANCE_EMBEDDER:-all-minilm}
root=$(cd "$(dirname "$0")/../.." && pwd)

ollama show "$embedder" >/dev/null 2>&1 || ollama pull "$embedder"
# Building first keeps the compiler out of the server's time to start.
go -C "$root" build -o /dev/null ./examples/finance
go -C "$root" build -o bin/eval ./cmd/eval
exec "$root/bin/eval" run "$root/examples/finance" --live-tools --model "$model" --policy feedback --policy best "${@:2}"
