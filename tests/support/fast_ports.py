"""Ports that cache prefixes or cut long text. They share no code with faults/."""

from tokconform.core.operations import Op
from tokconform.targets.base import Functions
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import Spec, open_vocabulary


def encoding_of(name):
    """It is built from local files, since tiktoken.get_encoding may download."""
    return open_library("tiktoken", open_vocabulary(Spec(name))).functions["encode"].__self__


class Caching(Functions):
    """It keeps up to 500 texts, and goes back `back` tokens from the end of the best match."""

    def __init__(self, name, back, least=0, partial=False):
        self.encoding = encoding_of(name)
        self.back, self.least, self.partial, self.cache = back, least, partial, []
        super().__init__({Op.ENCODE: self.encode})

    def forget(self):
        self.cache.clear()
        return True

    def encode(self, text):
        data, best = text.encode(), []
        if len(text) < self.least:
            return self.encoding.encode_ordinary(text)
        for old, ids in self.cache:
            if old[:3] == data[:3] and (self.partial or data.startswith(old)):
                best = max(best, self.still_spelled(ids, data), key=len)
        ids = self.resume(best[: max(len(best) - self.back, 0)], text)
        self.cache = [*self.cache[-499:], (data, ids)]
        return ids

    def resume(self, kept, text):
        data = text.encode()
        while 0x80 <= (data + b" ")[done := len(self.encoding.decode_bytes(kept))] < 0xC0:
            kept.pop()
        return kept + self.encoding.encode_ordinary(data[done:].decode())

    def still_spelled(self, ids, data):
        at = 0
        for count, token in enumerate(self.encoding.decode_tokens_bytes(ids)):
            if not data.startswith(token, at):
                return ids[:count]
            at += len(token)
        return ids


def backward(text, mark, size, kept):
    while len(text) > size:
        at = text.rfind(mark, 0, size)
        at = at + kept if at > 0 else size
        yield text[:at]
        text = text[at:]
    yield text


def forward(text, mark, size, kept):
    while (at := text.find(mark, size)) >= 0:
        yield text[: at + kept]
        text = text[at + kept :]
    yield text


def four_threads(text, mark, size, kept):
    start = 0
    for thread in (1, 2, 3) if len(text) >= size else ():
        if (at := text.find(mark, len(text) // 4 * thread)) >= start:
            yield text[start : at + kept]
            start = at + kept
    yield text[start:]


def chunking(name, cut, mark, size, after=True, in_bytes=False):
    encoding = encoding_of(name)

    def encode(text):
        if in_bytes:
            parts = cut(text.encode(), mark.encode(), size, len(mark) * after)
            chunks = [part.decode(errors="replace") for part in parts]
        else:
            chunks = cut(text, mark, size, len(mark) * after)
        return [n for chunk in chunks for n in encoding.encode_ordinary(chunk)]

    return Functions({Op.ENCODE: encode})
