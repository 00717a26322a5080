"""Runs granite-docling with Transformers, through ocrlab's `python` backend.

Install `transformers`, `torch` and `torchvision`, and copy this file beside params.yaml as `engine.py`.
Then give the entry `granite-docling` the backend `python`, and `function: engine:load` in place of its `tag`.
"""

from io import BytesIO

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

MODEL = "ibm-granite/granite-docling-258M"


def load():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoProcessor.from_pretrained(MODEL)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32).to(device)

    def read(image, *, prompt, options):
        messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]
        text = processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = processor(text=text, images=[Image.open(BytesIO(image)).convert("RGB")], return_tensors="pt")
        tokens = model.generate(
            **inputs.to(device),
            do_sample=False,
            use_cache=True,
            max_new_tokens=options.get("num_predict", 8192),
            stop_strings=options.get("stop"),
            tokenizer=processor.tokenizer,
        )
        # DocTags are special tokens, and must be kept.
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=False)

    return read
