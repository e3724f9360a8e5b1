"""Small agents' runs, in each provider's shape."""

import json

from requal_tui import compare


def openai(calls, answer="Done.", opening="Help me."):
    """`calls` has a tool, its arguments and its result for each."""
    messages = [{"role": "user", "content": opening}]
    for tool, arguments, result in calls:
        call = {"id": "same", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "same", "content": result})
    return [*messages, {"role": "assistant", "content": answer}]


def responses(calls, answer="Done.", opening="Help me."):
    messages = [{"role": "user", "content": opening}]
    for n, (tool, arguments, result) in enumerate(calls):
        call = {"call_id": n, "name": tool, "arguments": json.dumps(arguments)}
        messages += [{"type": "reasoning", "summary": []}, {"type": "function_call", **call}]
        messages.append({"type": "function_call_output", "call_id": n, "output": result})
    said = [{"type": "output_text", "text": answer}]
    return [*messages, {"type": "message", "role": "assistant", "content": said}]


def anthropic(calls, answer="Done.", opening="Help me."):
    messages = [{"role": "user", "content": opening}]
    for n, (tool, arguments, result) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": arguments}
        back = {"type": "tool_result", "tool_use_id": f"t{n}"}
        back["content"] = [{"type": "text", "text": result}]
        messages.append({"role": "assistant", "content": [{"type": "thinking", "text": "Hm"}, use]})
        messages.append({"role": "user", "content": [back]})
    return [*messages, {"role": "assistant", "content": [{"type": "text", "text": answer}]}]


def gemini(calls, answer="Done.", opening="Help me."):
    messages = [{"role": "user", "parts": [{"text": opening}]}]
    for tool, arguments, result in calls:
        back = {"name": tool, "response": {"result": result}}
        messages.append(
            {"role": "model", "parts": [{"functionCall": {"name": tool, "args": arguments}}]}
        )
        messages.append({"role": "user", "parts": [{"functionResponse": back}]})
    return [*messages, {"role": "model", "parts": [{"text": answer}]}]


FIND = ("find", {"user_id": "secret-7"}, "found")
PAY = ("pay", {"sum": 5, "to": {"iban": "secret-9"}}, "paid")
RENAMED = ("find", {"userId": "secret-7"}, "Error: no such thing")


def rows(*episodes, shape=openai):
    """From each item's calls and whether it passed."""
    return [
        {"id": f"t{n}", "passed": passed, "messages": shape(calls)}
        for n, (calls, passed) in enumerate(episodes)
    ]


def comparison_of(old, new, **options):
    return compare(old, new, **options)._result.comparison
