"""The two whole models, from their authors' libraries."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import timm
import torch
from transformers import AutoModel, logging

logging.set_verbosity_error()
logging.disable_progress_bar()


class Embedder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        name = "sentence-transformers/all-MiniLM-L6-v2"
        self.encoder = AutoModel.from_pretrained(name, add_pooling_layer=False)

    def forward(self, tokens: Any) -> Any:
        mean = self.encoder(tokens[None]).last_hidden_state[0].mean(0)
        return mean / mean.norm()


def load(name: str) -> Any:
    if name == "minilm":
        return Embedder().eval()
    return timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()


def export(name: str, x: Any) -> bytes:
    """The model in ONNX, from `x0` to `z`."""
    with TemporaryDirectory() as folder, torch.inference_mode(False):
        path = Path(folder, "model.onnx")
        names = {"input_names": ["x0"], "output_names": ["z"]}
        options = {"external_data": False, "verbose": False}
        torch.onnx.export(load(name), (x.clone(),), path, **names, **options)
        return path.read_bytes()
