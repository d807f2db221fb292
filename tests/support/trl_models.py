"""A small stand-in model for each chat template that the installed trl ships."""

import re

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from support import package_file
from support.folders import write
from tokref.patterns.families import LLAMA3

# The stop tokens of the real models, by how a template's name begins; the first is eos_token.
# Model-labelled. Any other model stops at <|im_end|>.
STOPS = {
    "cohere": ["<|END_OF_TURN_TOKEN|>"],
    "deepseek": ["<｜end▁of▁sentence｜>"],
    "diffusion_gemma": ["<eos>", "<turn|>"],
    "gemma4": ["<eos>", "<turn|>"],
    "gemma": ["<eos>", "<end_of_turn>"],
    "glm": ["<|endoftext|>", "<|user|>", "<|observation|>"],
    "gptoss": ["<|return|>", "<|call|>"],
    "idefics": ["<end_of_utterance>"],
    "smolvlm": ["<end_of_utterance>"],
    "inkling": ["<|content_model_end_sampling|>"],
    "laguna": ["〈|EOS|〉", "</assistant>"],
    "llama3": ["<|eot_id|>"],
    "llava": ["</s>"],
    "mistral": ["</s>"],
    "muse": ["<|eot|>"],
    "olmo3": ["<|endoftext|>", "<|im_end|>"],
    "phi3": ["<|endoftext|>", "<|end|>"],
    "phi4_mini": ["<|endoftext|>", "<|end|>"],
}
CONTROL = re.compile(r"<[|｜][^\s<>]+[|｜]>|<[|/]?\w+\|?>|\[/?[A-Z_]{4,}\]")


def templates():
    """By name. A copy that is mended for training has the original's name and `_training`."""
    folder = package_file("trl", "trl/chat_templates")
    return {path.stem: path.read_text() for path in sorted(folder.glob("*.jinja"))}


def stand_in(folder, name, template, stops=None):
    """Its tokens are the bytes, a pair of line feeds, and the tags that the template writes."""
    usual = (tokens for start, tokens in STOPS.items() if name.startswith(start))
    stops = stops or next(usual, ["<|im_end|>"])
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ĊĊ"]
    tokenizer = Tokenizer(models.BPE({t: n for n, t in enumerate(tokens)}, [("Ċ", "Ċ")]))
    split = pre_tokenizers.Split(Regex(LLAMA3), "isolated")
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, spell])
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", *stops, *CONTROL.findall(template)])
    write(folder, "tokenizer.json", tokenizer.to_str())
    write(folder, "special_tokens_map.json", {"bos_token": "<s>", "eos_token": stops[0]})
    write(folder, "generation_config.json", {"eos_token_id": [*map(tokenizer.token_to_id, stops)]})
    write(folder, "chat_template.jinja", template)
    return folder
