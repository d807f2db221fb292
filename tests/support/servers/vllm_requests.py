"""Requests on which scripts/check_live_vllm.py holds the mock of vLLM to the real server."""

HELLO = {"role": "user", "content": "Hello"}
REPLY = {"role": "assistant", "content": "Hi "}
CALL = {"id": "a1b2c3d4e", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
RESULT = {"role": "tool", "tool_call_id": CALL["id"], "content": "2"}
PARTS = [{"type": "text", "text": text} for text in ("a", "", "b")]
CHATS = [
    {"messages": [HELLO]},
    {"messages": [HELLO], "add_generation_prompt": False, "add_special_tokens": True},
    {"messages": [HELLO], "tools": []},
    {"messages": [HELLO], "tools": [{"type": "function", "function": {"name": "f"}}]},
    {"messages": [HELLO], "chat_template_kwargs": {"enable_thinking": False}},
    {"messages": [HELLO], "documents": [{"title": "a", "text": "b"}]},
    {"messages": [HELLO | {"content": PARTS}]},
    {"messages": [HELLO, REPLY | {"reasoning_content": "So."}], "add_generation_prompt": False},
    {"messages": [HELLO, REPLY | {"reasoning": "So."}], "add_generation_prompt": False},
    {"messages": [HELLO, REPLY | {"content": None, "tool_calls": [CALL]}, RESULT]},
    {"messages": [HELLO, REPLY], "continue_final_message": True},
    {"messages": [HELLO, REPLY], "continue_final_message": True, "add_generation_prompt": False},
    {"messages": [HELLO], "unknown_field": [[0]]},
    *(
        {"messages": [HELLO], "add_generation_prompt": False, field: [[0]]}
        for field in ("chat_template_kwargs", "continue_final_message", "documents")
    ),
]
TEXTS = [
    {"prompt": "Hello \0\u00e9\U0001f999<|im_end|>"},
    {"prompt": "", "add_special_tokens": False},
    {"prompt": "a", "model": "served"},
    {"prompt": "a", "model": "another"},
    {"prompt": "a\n" * 70_000},  # over its limit on tokens
    {"prompt": ["a"]},
    {"content": "a"},
    {"inputs": ["a"]},
]
REQUESTS = [
    *(("POST", "/tokenize", request) for request in (*TEXTS, *CHATS)),
    *(("POST", "/detokenize", {"tokens": ids}) for ids in ([], [1, 300, 2], [10**7], [-1], [[1]])),
    ("POST", "/apply-template", CHATS[0]),
    ("GET", "/v1/models", None),
]


def outline(reply):
    """What tokconform reads of a reply. The words of an error may differ."""
    match reply:
        case {"error": {"code": code}}:
            return code
        case {"data": models}:
            return [model["id"] for model in models]
    return {key: reply[key] for key in ("tokens", "count", "prompt", "detail") if key in reply}
