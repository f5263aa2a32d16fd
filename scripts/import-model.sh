#!/usr/bin/env bash
# Imports a ChatML, SmolLM3 or Granite 4 model from huggingface.co into Ollama with a
# tool-calling template, for machines that cannot reach Ollama's own library.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 OWNER/REPO NAME [q4_K_M|q4_K_S|q8_0]" >&2
  echo "  e.g. $0 HuggingFaceTB/SmolLM2-1.7B-Instruct smollm2:1.7b" >&2
  exit 2
fi
repo=$1 name=$2 quantization=${3:-q4_K_M}
scripts=$(cd "$(dirname "$0")" && pwd)
weights=${WEIGHTS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/toolmend/weights}/${repo##*/}

fetch() {
  for file in "$@"; do
    [ -s "$weights/$file" ] && continue
    curl -fL --retry 3 -o "$weights/$file.part" "https://huggingface.co/$repo/resolve/main/$file" || return
    mv "$weights/$file.part" "$weights/$file"
  done
}

# convert writes weights that Ollama cannot import as model.gguf, and fills in the named template.
convert() {
  fetch chat_template.jinja || exit
  from=./model.gguf
  template=$(uv run "$scripts/convert-weights.py" "$weights" "${TEMPLATE:-$scripts/templates/$1.gotmpl}") || exit
}

mkdir -p "$weights"
fetch config.json generation_config.json tokenizer.json tokenizer_config.json
if [ -s "$weights/model.safetensors" ] || ! fetch model.safetensors.index.json 2>/dev/null; then
  fetch model.safetensors
else
  # The index names each file of the weights.
  for part in $(grep -o '[A-Za-z0-9_-]*\.safetensors' "$weights/model.safetensors.index.json" | sort -u); do
    fetch "$part"
  done
fi

# Ollama does not adopt the repository's Jinja template, so supply one.
from=. stops=('<|im_end|>' '<|im_start|>')
case $repo in
  *SmolLM2*) template=$(cat "${TEMPLATE:-$scripts/templates/smollm2.gotmpl}")$'\n' ;;
  *SmolLM3*) convert smollm3 && template+=$'\n' ;;
  *granite-4*) convert granite4 && stops=('<|end_of_text|>' '<|start_of_role|>') ;;
  *) template=$(cat "${TEMPLATE:-$scripts/templates/hermes.gotmpl}")$'\n' ;;
esac

{
  printf 'FROM %s\nTEMPLATE """%s"""\n' "$from" "$template"
  printf 'PARAMETER stop %s\n' "${stops[@]}"
} >"$weights/Modelfile"
ollama create "$name" --quantize "$quantization" -f "$weights/Modelfile"
