"""The four-part instruction that authors fill in."""

TEMPLATE = """\
## Goal

TODO: say in one sentence what exists or works when the task is done.

## Requirements

- TODO: state what must hold, naming the inputs and the exact values.

## Constraints

- TODO: say what the agent must leave alone or do without.

## Output

- TODO: name the file, table or command that the test checks, and the result it expects.
"""
