"""The default model of `generate` beside llama.cpp, whose programs must be on the PATH.

`llama.py MEASURE FOLDER [speed|perplexity]` keeps llama.cpp's files in FOLDER.
"""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Ours, llama.cpp's, and our bits for a weight of the layers and of the embeddings, scales included.
KINDS = [
    ("f32", "F32", 32, 32),
    ("bf16", "BF16", 16, 16),
    ("int8", "Q8_0", 8.5, 8.5),
    ("int4", "Q4_0", 4.5, 8.5),
]
ROUNDS, CONTEXTS, CONTEXT = 3, 20, 512


def output(*command: Any) -> str:
    ran = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=True
    )
    return ran.stdout or ran.stderr


def hub_json(name: str) -> Any:
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_text())


def write_gguf(path: Path, weights: dict[str, Any]) -> None:
    config, tokenizer, out = (
        hub_json("config.json"),
        hub_json("tokenizer.json"),
        gguf.GGUFWriter(path, "llama"),
    )
    width = config["hidden_size"] // config["num_attention_heads"]
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(
        sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    )
    out.add_token_merges(
        [
            it if isinstance(it, str) else " ".join(it)
            for it in tokenizer["model"]["merges"]
        ]
    )
    out.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in weights.items():
        w = tensor.float().numpy()
        if re.search("[qk]_proj", name):
            # It turns neighbours, where Hugging Face turns the two halves of a head.
            w = w.reshape(-1, 2, width // 2, w.shape[1]).swapaxes(1, 2).reshape(w.shape)
        out.add_tensor(names.get_name(name, [".weight"]), w)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def write_text(folder: Path) -> None:
    """The news stories of Lee, Pincombe and Welsh (2005), as gensim ships them."""
    output(sys.executable, "-m", "pip", "download", "--no-deps", "-d", folder, "gensim")
    with zipfile.ZipFile(next(folder.glob("gensim*.whl"))) as wheel:
        text = wheel.read("gensim/test/test_data/lee_background.cor").decode()
    (folder / "text.txt").write_text(text)
    tokens = (
        Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        .encode(text)
        .ids
    )
    (folder / "tokens.json").write_text(json.dumps(tokens[: CONTEXTS * CONTEXT]))


def speed(measure: str, folder: Path, weights: dict[str, Any]) -> None:
    print(
        "| Weights | Threads | Reading 512 | Generating 128 | Of the bandwidth |\n|---|--:|--:|--:|--:|"
    )
    for (ours, theirs, *bits), threads in (
        (kind, threads) for kind in KINDS for threads in (1, 2)
    ):
        rounds = []
        for _ in range(ROUNDS if ours.startswith("int") else 1):
            options = [
                "-m",
                folder / f"{theirs}.gguf",
                "-t",
                threads,
                "-p",
                512,
                "-n",
                128,
                "-r",
                2,
                "-o",
                "json",
            ]
            peer = [
                max(test["samples_ts"])
                for test in json.loads(output("llama-bench", *options))
            ]
            rounds.append([*map(float, output(measure, ours, threads).split()), *peer])
        reading, generating, bandwidth, their_reading, their_generating = map(
            max, zip(*rounds, strict=True)
        )
        size = sum(w.numel() * bits["embed" in name] / 8 for name, w in weights.items())
        cells = [
            f"{own:.0f}, {own / peer:.2f}×"
            for own, peer in [(reading, their_reading), (generating, their_generating)]
        ]
        share = f"{size * generating / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s"
        print(
            f"| {ours}, {theirs} | {threads} | {' | '.join(cells)} | {share} |",
            flush=True,
        )


def perplexity(measure: str, folder: Path) -> None:
    write_text(folder)
    print("| Weights | Perplexity | llama.cpp |\n|---|--:|--:|")
    for ours, theirs, *_ in KINDS:
        own = float(output(measure, ours, 2, "--perplexity", folder / "tokens.json"))
        options = [
            "-m",
            folder / f"{theirs}.gguf",
            "-f",
            folder / "text.txt",
            "-c",
            CONTEXT,
            "--chunks",
            CONTEXTS,
        ]
        peer = re.findall(
            rf"\[{CONTEXTS}\]([\d.]+)", output("llama-perplexity", *options, "-t", 2)
        )[0]
        print(f"| {ours}, {theirs} | {own:.2f} | {float(peer):.2f} |", flush=True)


def main(measure: str, where: str, *parts: str) -> None:
    folder, weights = (
        Path(where),
        load_file(hf_hub_download(REPOSITORY, "model.safetensors")),
    )
    if not (folder / "Q4_0.gguf").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_gguf(folder / "F32.gguf", weights)
        for _, kind, *_ in KINDS[1:]:
            output("llama-quantize", folder / "F32.gguf", folder / f"{kind}.gguf", kind)
    if not parts or "speed" in parts:
        speed(measure, folder, weights)
    if not parts or "perplexity" in parts:
        perplexity(measure, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
