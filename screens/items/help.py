"""The part of the help page that Pairs and Failures share."""

ITEM_HELP = """
## The filter

Terms are joined by *and*; a `-` in front negates one.

- `refund`, `"two words"`, `/regex/`, `/regex/i`: in the id, input, expected answer or outputs.
- `id:` `input:` `expected:` `old:` `new:` `error:` `reason:` `tag:` look in one place.
- `tenant:acme`, `pages:>3`, `slice:NAME`: any field of the items.
- `fails:REQUIREMENT`, `cell:fixed`, `gap:missing`, `score:<0.5`, `latency:>5000`.
- `is:` `flaky`, `tagged`, `error`, `refused`, `retried` or `timeout`.

## The diff

`−` and `+` mark lines that differ, with the changed words underlined; `✗` marks the text that broke
the requirement. JSON is compared by structure, and invisible characters are spelled out. Notes
never change a score.
"""
