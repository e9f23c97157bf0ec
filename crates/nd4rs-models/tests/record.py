"""Writes pytorch.json: what PyTorch gives for the inputs of models.rs.

It needs `pip install sentence-transformers timm`.
"""

import json
from pathlib import Path

import timm
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXTS = [
    "The cat sat on the mat.",
    "",
    "Größenwahn, naïveté and 東京!",
    "A long text is cut short. " * 60,
]


PROMPTS = [
    "What is the capital of France?",
    "Once upon a time, there was",
    "Größe: " + " ".join(map(str, range(100))),
]


def image() -> torch.Tensor:
    """Stripes of whole 32nds, which Rust can make to the bit."""
    channel, row, column = torch.meshgrid(
        torch.arange(3), torch.arange(224), torch.arange(224), indexing="ij"
    )
    return ((row * column // 16 + 37 * channel + 3 * row) % 128 / 32 - 2)[None]


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 6) for value in values.tolist()]


def greedy_tokens() -> dict[str, list[int]]:
    """The first prompt goes through the chat template."""
    name, tokens = "HuggingFaceTB/SmolLM2-135M-Instruct", {}
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(name)
    for index, prompt in enumerate(PROMPTS):
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            tokenize=False,
        )
        given = tokenizer(prompt if index else chat, return_tensors="pt")
        ids = model.generate(**given, max_new_tokens=24, do_sample=False)[0]
        tokens[prompt] = ids[given["input_ids"].shape[1] :].tolist()
    return tokens


def main() -> None:
    minilm = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    resnet = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    embeddings = minilm.encode(TEXTS, convert_to_tensor=True)
    results = {
        "embeddings": dict(zip(TEXTS, map(rounded, embeddings), strict=True)),
        "logits": rounded(resnet(image())[0]),
        "tokens": greedy_tokens(),
    }
    Path(__file__).with_name("pytorch.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    with torch.inference_mode():
        main()
