package ollamatest

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
)

// ScriptedModel builds a one-layer Llama model in GGUF form that answers a
// prompt ending in one of the scripts' keys with that script's tokens.
//
// Attention and the MLP are zero, so the next token depends on the last alone.
// Each token with a successor gets a direction of its own in the embedding,
// which the output layer maps to that successor. All others lead to the end.
func ScriptedModel(scripts map[string][]string) []byte { return ScriptedJinjaModel(scripts, "") }

// ScriptedJinjaModel is ScriptedModel with a Jinja chat template in the file, if one is given.
func ScriptedJinjaModel(scripts map[string][]string, template string) []byte {
	const (
		width                        = 128
		normal, control, userDefined = 1, 3, 4
	)
	var tokens []string
	var kinds []int32
	ids := map[string]int{}
	add := func(text, spelling string, kind int32) int {
		if _, ok := ids[text]; !ok {
			ids[text] = len(tokens)
			tokens, kinds = append(tokens, spelling), append(kinds, kind)
		}
		return ids[text]
	}
	// GPT-2 vocabularies spell unprintable bytes as the runes from 256 on.
	for b, spare := 0, rune(256); b < 256; b++ {
		spelling := rune(b)
		if b <= ' ' || b >= 127 && b <= 160 || b == 173 {
			spelling = spare
			spare++
		}
		add(string([]byte{byte(b)}), string(spelling), normal)
	}
	add("~~", "~~", normal)
	end := add("<|end|>", "<|end|>", control)
	next := map[int]int{}
	for _, trigger := range slices.Sorted(maps.Keys(scripts)) {
		last := add(trigger, trigger, userDefined)
		for _, text := range scripts[trigger] {
			next[last] = add(text, text, userDefined)
			last = next[last]
		}
	}

	embedding, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	output[end*width] = 10
	direction := 0
	for id := range tokens {
		successor, ok := next[id]
		if !ok {
			embedding[id*width] = 1
			continue
		}
		direction++
		embedding[id*width+direction], output[successor*width+direction] = 1, 10
	}

	var file ggufFile
	file.set("general.architecture", "llama")
	file.set("general.file_type", uint32(1)) // Only a label: Ollama calls type 0 "unknown".
	file.set("llama.block_count", uint32(1))
	file.set("llama.context_length", uint32(8192))
	file.set("llama.embedding_length", uint32(width))
	file.set("llama.feed_forward_length", uint32(width))
	file.set("llama.attention.head_count", uint32(2))
	file.set("llama.attention.head_count_kv", uint32(2))
	file.set("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	file.set("tokenizer.ggml.model", "gpt2")
	file.set("tokenizer.ggml.pre", "gpt-2")
	file.set("tokenizer.ggml.tokens", tokens)
	file.set("tokenizer.ggml.token_type", kinds)
	file.set("tokenizer.ggml.merges", []string{"~ ~"})
	file.set("tokenizer.ggml.bos_token_id", uint32(end))
	file.set("tokenizer.ggml.eos_token_id", uint32(end))
	if template != "" {
		file.set("tokenizer.chat_template", template)
	}
	file.tensor("token_embd", embedding, width, len(tokens))
	file.tensor("output", output, width, len(tokens))
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		file.tensor(name, slices.Repeat([]float32{1}, width), width)
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		file.tensor("blk.0."+name, make([]float32, width*width), width, width)
	}
	return file.bytes()
}

// ggufFile writes version 3 of the format, with float32 tensors.
type ggufFile struct {
	metadata, index, data bytes.Buffer
	keys, tensors         uint64
}

func put(out *bytes.Buffer, values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			put(out, uint64(len(text)), []byte(text))
		} else if err := binary.Write(out, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (f *ggufFile) set(key string, value any) {
	const unsigned, signed, float, text, array = uint32(4), uint32(5), uint32(6), uint32(8), uint32(9)
	f.keys++
	switch value := value.(type) {
	case uint32:
		put(&f.metadata, key, unsigned, value)
	case float32:
		put(&f.metadata, key, float, value)
	case string:
		put(&f.metadata, key, text, value)
	case []int32:
		put(&f.metadata, key, array, signed, uint64(len(value)), value)
	case []string:
		put(&f.metadata, key, array, text, uint64(len(value)))
		for _, item := range value {
			put(&f.metadata, item)
		}
	}
}

func (f *ggufFile) tensor(name string, weights []float32, shape ...int) {
	f.tensors++
	put(&f.index, name+".weight", uint32(len(shape)))
	for _, size := range shape {
		put(&f.index, uint64(size))
	}
	put(&f.index, uint32(0), uint64(f.data.Len()))
	put(&f.data, weights)
}

func (f *ggufFile) bytes() []byte {
	const alignment = 32
	var out bytes.Buffer
	put(&out, []byte("GGUF"), uint32(3), f.tensors, f.keys, f.metadata.Bytes(), f.index.Bytes())
	put(&out, make([]byte, -out.Len()&(alignment-1)), f.data.Bytes())
	return out.Bytes()
}
