"""Records in the shapes that each tool writes, cut down to what matters."""

MODEL = "acme/m1"


def inspect_header(status="success", **spec):
    defaults = {"task": "sums", "model": MODEL, "scorers": [{"name": "match", "options": {}}]}
    return {"version": 2, "status": status, "eval": defaults | spec}


def inspect_sample(sample_id="a", value="C", **more):
    choice = {"message": {"role": "assistant", "content": "4"}, "stop_reason": "stop"}
    return {
        "id": sample_id,
        "epoch": 1,
        "input": "2+2",
        "target": "4",
        "output": {"choices": [choice], "time": 0.25},
        "scores": {"match": {"value": value}},
        "metadata": {"topic": "adding"},
        "model_usage": {MODEL: {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}},
    } | more


def part(passed, **assertion):
    return {"pass": passed, "score": float(passed), "assertion": {"type": "equals"} | assertion}


def promptfoo_row(index=0, description="t", parts=None, variables=None, **more):
    parts = [part(True)] if parts is None else parts
    success = all(entry["pass"] for entry in parts)
    test = {"description": description, "vars": {"q": "2+2"} if variables is None else variables}
    return {
        "testIdx": index,
        "promptIdx": 0,
        "provider": {"id": "acme:m1", "label": ""},
        "prompt": {"raw": "Say 2+2", "label": "Say {{q}}"},
        "testCase": test | {"assert": [{"type": "equals", "value": "4"}]},
        "response": {"output": "4", "tokenUsage": {"prompt": 9, "completion": 2}},
        "gradingResult": {"pass": success, "componentResults": parts},
        "success": success,
        "failureReason": 0 if success else 1,
        "error": None if success else "Expected 4",
        "latencyMs": 120,
        "cost": 0.01,
    } | more


def lm_line(doc_id=0, question=None, name="none", metrics=None, **more):
    metrics = {"acc": 1.0} if metrics is None else metrics
    return {
        "doc_id": doc_id,
        "doc": {"question": question or f"q{doc_id}", "kind": "sum"},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": "2+2", "arg_1": {"until": []}}},
        "resps": [["It is 4"]],
        "filtered_resps": ["4"],
        "filter": name,
        "metrics": list(metrics),
        **metrics,
    } | more


def openai_line(custom_id="a", body=None, status=200):
    response = {"status_code": status, "body": chat_body() if body is None else body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def chat_body(reason="stop", **message):
    return {
        "object": "chat.completion",
        "model": "m1",
        "created": 1767225600,
        "choices": [{"finish_reason": reason, "message": {"content": "4"} | message}],
        "usage": {
            "prompt_tokens": 100,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": 64},
            "completion_tokens_details": {"reasoning_tokens": 16},
        },
    }


def anthropic_line(custom_id="a", **message):
    defaults = {
        "model": "m1",
        "content": [{"type": "text", "text": "4"}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 10, "output_tokens": 3},
    }
    return {"custom_id": custom_id, "result": {"type": "succeeded", "message": defaults | message}}


def pydantic_case(name="a", assertions=None, scores=None, **more):
    def results(values):
        return {k: {"name": k, "value": v, "source": {"name": "Judge"}} for k, v in values.items()}

    return {
        "name": name,
        "inputs": {"q": "2+2"},
        "output": 4,
        "metadata": {"unit": "none"},
        "assertions": results({"right": True} if assertions is None else assertions),
        "scores": results(scores or {}),
        "task_duration": 0.5,
        "total_duration": 9.0,
    } | more
