name: scaffold-evals
description: Evals for the scaffold skill. They need only bash, Python and pytest in the sandbox.
skill: scaffold
defaults:
  epochs: 3
  timeout_sec: 600
  max_turns: 30
tasks: auto
