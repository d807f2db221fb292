"""What vLLM does to a conversation before a template sees it, and which of its flags decide that.

vLLM 0.36.0 changes a conversation before the template sees it. Where that changes the prompt, the
model gets other IDs than transformers gives, so it is a finding. Each finding ends with the flag of
vLLM's that bears on it.

- If the template loops over content, a string becomes a list of parts (`chat-content-as-parts`,
  `chat-parts-but-for-results`). Try `--chat-template-content-format string`.
- Otherwise, and always in a tool's result, parts are joined by line feeds (`chat-joins-parts`). Try
  `--chat-template-content-format openai`.
- Null content becomes an empty string or an empty list (`chat-null-content`).
- A call's `arguments` are put before its `name` (`chat-rebuilds-calls`).
- A tool gets a null `description` or `parameters` if it has none, and loses unknown keys
  (`chat-rebuilds-tools`).
- gpt-oss is rendered with Harmony, and Mistral's own layout with mistral-common. No cause names
  these. For Mistral, try `--tokenizer-mode hf`.

mistral-common keeps control tokens in content as text. So vLLM is judged by that policy if the
vocabulary is a `tekken.json` or `tokenizer.model.v*`, or its folder has one beside
`consolidated*.safetensors`. For a hub ID, whose weights are not fetched, give
`--sanitize-control-tokens`.
"""

# Seen in 0.36.0. scripts/check_live_vllm.py looks again.

from typing import Any

from tokconform.chat.conversation import Conversation
from tokconform.core.operations import Op
from tokconform.targets.http import conversations
from tokconform.vocabularies import Vocabulary

FORMAT_FLAG = "--chat-template-content-format"
NO_FLAG = "No flag turns that off."
AS_PARTS = (
    "vLLM turns content into a list of parts if the template loops over it. "
    f"Start it with {FORMAT_FLAG} string."
)
# By the cause that a finding then has.
REWRITES = {
    "chat-content-as-parts": AS_PARTS,
    "chat-parts-but-for-results": AS_PARTS,
    "chat-joins-parts": "vLLM joins parts by line feeds unless the template loops over them, and "
    f"always does so in a tool's result. Start it with {FORMAT_FLAG} openai.",
    "chat-null-content": "vLLM turns null content into an empty string, or with "
    f"{FORMAT_FLAG} openai into an empty list. {NO_FLAG}",
    "chat-rebuilds-calls": f"vLLM rebuilds each tool call as it validates the request. {NO_FLAG}",
    "chat-rebuilds-tools": f"vLLM rebuilds each tool as it validates the request. {NO_FLAG}",
    "chat-undeclared-sanitizing": "vLLM does so under --tokenizer-mode mistral.",
    "chat-sets-thinking": "vLLM takes default keywords from --default-chat-template-kwargs.",
}
BY_HARMONY = "vLLM renders gpt-oss with Harmony, and not with its template. No flag turns that off."
BY_MISTRAL_COMMON = (
    "For a model in Mistral's own layout vLLM renders with mistral-common, and not with a "
    "template. --tokenizer-mode hf makes it use the model's files for transformers."
)


def request(chat: Conversation) -> dict[str, Any]:
    """Newer versions read a message's reasoning from `reasoning` alone, so both names are sent."""
    fields = conversations.request_of(add_special_tokens=False, continue_final_message=False)(chat)
    fields["messages"] = [
        m | {"reasoning": m["reasoning_content"]} if "reasoning_content" in m else m
        for m in fields["messages"]
    ]
    return fields


def uses_mistral_common(vocabulary: Vocabulary) -> bool:
    """That reads control tokens in content as text. vLLM chooses it by the model's files."""
    own = vocabulary.source.paths[0] if vocabulary.source else None
    if own and (own.match("tekken*.json") or own.match("*.model.v*")):
        return True
    folder = vocabulary.folder()
    return folder is not None and all(
        any(any(folder.glob(name)) for name in names)
        for names in (["consolidated*.safetensors"], ["tekken.json", "tokenizer.model.v*"])
    )


def advice(vocabulary: Vocabulary) -> dict[str, str]:
    if uses_mistral_common(vocabulary):
        return {Op.CHAT: BY_MISTRAL_COMMON}
    contents = {token.content for token in vocabulary.added}
    is_gpt_oss = {"<|channel|>", "<|constrain|>", "<|call|>"} <= contents
    return {Op.CHAT: BY_HARMONY} if is_gpt_oss else REWRITES
