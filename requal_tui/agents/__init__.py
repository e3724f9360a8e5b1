"""What an agent did, read from its transcript.

Other folders import `messages` (the one reader of messages and tool calls), `transcript` (what it
gives) and `causes` (what went wrong). `parts` has each library's spellings, and works out
once what each form of object means.
"""
