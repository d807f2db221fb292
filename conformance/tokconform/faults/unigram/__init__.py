"""Mistakes that only a port of Unigram, or of SentencePiece's character map, can make."""

# How the fix begins where the model's other library answers as the port does.
SENTENCEPIECE = "For a port of sentencepiece, pass --authority sentencepiece. Otherwise, "
TOKENIZERS = "For a port of tokenizers, check against tokenizer.json. Otherwise, "
