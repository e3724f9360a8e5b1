"""Write the synthetic agent sample: a shop's support agent, with tools and a simulated customer.

Both agents now and then skip a step or loop. The candidate also often calls issue_refund with
order_number in place of order_id.
"""

import json
from dataclasses import dataclass, field
from random import Random

from .writing import Row, folder_argument, write_tables

SEED, TASKS, TRIALS = 15, 90, 2
SLIPS, RENAMES = 0.05, 0.5
OPENINGS = ("Hello, I need {}.", "Hi there. Could I get {}?", "I am writing about {}.")
ASKING = ("What is the order's number?", "Of course. Which order is it?", "Which order, please?")


@dataclass(frozen=True)
class Task:
    wish: str
    tool: str
    arguments: Row
    done: str


KINDS = {
    "refund": Task("a refund", "issue_refund", {"reason": "damaged"}, "The refund is on its way."),
    "delivery": Task("a later delivery", "move_delivery", {"day": "Friday"}, "It comes on Friday."),
    "tracking": Task("news of my parcel", "track_parcel", {}, "It is at the local depot."),
}


@dataclass
class Chat:
    messages: list[Row] = field(default_factory=list)

    def say(self, role: str, words: str) -> None:
        self.messages.append({"role": role, "content": words})

    def call(self, tool: str, arguments: Row, result: str) -> None:
        key = f"c{len(self.messages)}"
        call = {"id": key, "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.messages.append({"role": "assistant", "tool_calls": [call]})
        self.messages.append({"role": "tool", "tool_call_id": key, "content": result})


def episode(task: Task, order: str, renames: float, draw: Random) -> Row:
    chat = Chat()
    chat.say("user", draw.choice(OPENINGS).format(task.wish))
    chat.say("assistant", draw.choice(ASKING))
    chat.say("user", f"It is {order}.")
    chat.call("find_order", {"order_id": order}, '{"status": "paid"}')
    slip, reason = draw.random(), None
    if task.tool == "issue_refund" and draw.random() < renames:
        wrong = {"order_number": order, **task.arguments}
        chat.call(task.tool, wrong, "Error: unexpected argument 'order_number'")
        chat.say("assistant", "I am sorry, refunds are not available at the moment.")
        reason = f"Order {order} was not refunded."
    elif slip < SLIPS:
        chat.say("assistant", task.done)
        reason = f"The agent reports success on order {order} without doing anything."
    elif slip < 1.5 * SLIPS:
        for _ in range(2):
            chat.call("find_order", {"order_id": order}, '{"status": "paid"}')
        chat.say("assistant", "I cannot find what you need.")
        reason = "The request was left open."
    else:
        chat.call(task.tool, {"order_id": order, **task.arguments}, '{"ok": true}')
        chat.say("assistant", task.done)
    return {"passed": reason is None, "reason": reason, "messages": chat.messages}


def make_tables() -> dict[str, list[Row]]:
    draw = Random(SEED)
    kinds = [*KINDS] * (TASKS // len(KINDS))
    items = [{"id": f"task-{n:02}", "topic": kind} for n, kind in enumerate(kinds, 1)]
    runs = {
        run: [
            {"id": item["id"], "model": model, "trial": trial}
            | episode(KINDS[item["topic"]], f"W{4100 + 7 * n}", renames, draw)
            for n, item in enumerate(items)
            for trial in range(1, TRIALS + 1)
        ]
        for run, model, renames in (("incumbent", "clerk-1", 0), ("candidate", "clerk-2", RENAMES))
    }
    return {"items": items, **runs}


if __name__ == "__main__":
    write_tables(folder_argument(__doc__), make_tables())
