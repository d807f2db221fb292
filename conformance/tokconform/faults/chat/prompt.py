"""Mistakes in what is done with the rendered text."""

from tokconform.chat.dialect import Parts
from tokconform.faults.chat.fault import family, switch

FAULTS = (
    switch(
        "chat-adds-bos",
        "BOS is added to the prompt, which doubles the template's own if it has one",
        "The rendered text is wrapped as ordinary text would be.",
        "Encode it with no special tokens added: the template writes all that the model needs.",
        adds_bos=True,
    ),
    switch(
        "chat-adds-eos",
        "EOS is added to the prompt",
        "The rendered text is wrapped as ordinary text would be.",
        "Encode it with no special tokens added: the template writes all that the model needs.",
        adds_eos=True,
    ),
    switch(
        "chat-drops-bos",
        "the prompt's BOS is missing",
        "The BOS that the template writes is removed, and nothing adds it again.",
        "Encode the rendered text as it is.",
        drops_bos=True,
    ),
    switch(
        "chat-strips-prompt",
        "the prompt is trimmed",
        "White space is stripped from both ends of the rendered text.",
        "Keep it: a generation prompt often ends with a line break.",
        strips_prompt=True,
    ),
    family(
        "chat-encoded-in-parts",
        "the prompt is encoded in parts ({value})",
        "Parts of the prompt are encoded one by one, so no token spans two of them.",
        "Render the whole conversation, and encode the text in one call.",
        {parts.value: {"parts": parts} for parts in Parts if parts is not Parts.WHOLE},
    ),
    switch(
        "chat-specials-as-text",
        "the prompt's special tokens are encoded as text",
        "The rendered text is encoded without recognising special tokens.",
        "Encode it as encode_special does.",
        specials_as_text=True,
    ),
    switch(
        "chat-content-as-text",
        "content is encoded apart, with its special tokens as text",
        "This guards against forged turns, but transformers does not do it by default.",
        "Encode the whole text in one call, or accept this in a baseline as your policy.",
        content_specials_as_text=True,
    ),
)
