name: create-task-evals
description: Evals for the create-task skill. They need only bash, Python and pytest in the sandbox.
skill: create-task
defaults:
  epochs: 3
  timeout_sec: 600
  max_turns: 30
tasks: auto
