# /// script
# dependencies = ["gguf", "ml_dtypes", "numpy", "safetensors"]
# ///
"""Converts a dense Granite 4 or a SmolLM3 model, whose safetensors Ollama cannot import.

Writes model.gguf beside the weights, and prints the model's Ollama template.
"""

import ast
import json
import re
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Teaches NumPy the weights' bfloat16.
import numpy as np
from safetensors.numpy import load_file

Config = dict[str, Any]


def add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config.get("shared_intermediate_size", config["intermediate_size"]))
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    if writer.arch == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokens = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    # This splits text as Llama 3's does, but adds no token at its start.
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list([tokens[i][0] for i in range(len(tokens))])
    writer.add_token_types([tokens[i][1] for i in range(len(tokens))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    files = sorted(folder.glob("*.safetensors"))
    for name, weights in (tensor for file in files for tensor in sorted(load_file(file).items())):
        if heads := rotated.get(name.split(".")[-2]):
            # GGUF rotates neighbouring pairs of a head, where the source pairs its two halves.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        parts = {name.replace("shared_mlp.output_linear", "mlp.down_proj"): weights}
        if "shared_mlp.input_linear" in name:
            halves = (name.replace("shared_mlp.input_linear", f"mlp.{half}_proj") for half in ("gate", "up"))
            parts = dict(zip(halves, np.split(weights, 2)))
        for part, values in parts.items():
            precision = np.float32 if values.ndim == 1 else np.float16
            writer.add_tensor(names.get_name(part, try_suffixes=(".weight",)), values.astype(precision))


def fill_template(template: str, folder: Path) -> str:
    """Replaces each @name@ with that string of the model's own template: the words it was trained on."""
    jinja = (folder / "chat_template.jinja").read_text(encoding="utf-8")
    strings = dict(re.findall(r"set (\w+) = ('.*') *%}", jinja))
    if around_tools := re.search(r'xml_tool_string=(".*")\)(?s:.*?)= ns.xml_tool_string \+ (".*") -%}', jinja):
        strings["before_tools"], strings["after_tools"] = around_tools.groups()
    return re.sub(r"@(\w+)@", lambda name: ast.literal_eval(strings[name[1]]), template)


def main(folder: Path, template: Path) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    architecture = "smollm3" if config["model_type"] == "smollm3" else "granite"
    if architecture == "granite" and (set(config.get("layer_types", [])) != {"attention"} or config["num_local_experts"]):
        sys.exit(f"{folder}: only a Granite 4 model without Mamba layers or experts can be converted")
    writer = gguf.GGUFWriter(folder / "model.gguf", architecture)
    add_shape(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    print(fill_template(template.read_text(encoding="utf-8"), folder))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} WEIGHTS_FOLDER TEMPLATE")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
