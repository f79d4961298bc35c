# Copy this to .github/workflows/skill-evals.yml, and set the three values under `env`.
# A push to main stores the baseline. A pull request fails if it is worse than that baseline.
name: Skill evals

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

env:
  # The repository that you got inspect-coco from, with a tag or commit to pin it.
  SOURCE: git+https://github.com/OWNER/inspect-coco@main
  TASKS: evals
  # With 3 epochs a side, no single task can be shown to have regressed.
  EPOCHS: 8

permissions:
  contents: read

concurrency:
  group: skill-evals-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  evals:
    # A pull request from a fork gets no secrets, so it cannot run the agent.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      SNOWFLAKE_CONNECTIONS_DEFAULT_ACCOUNT: ${{ secrets.SNOWFLAKE_ACCOUNT }}
      SNOWFLAKE_CONNECTIONS_DEFAULT_USER: ${{ secrets.SNOWFLAKE_USER }}
      SNOWFLAKE_CONNECTIONS_DEFAULT_PASSWORD: ${{ secrets.SNOWFLAKE_PAT }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$SOURCE"

      - name: Check the tasks
        run: inspect-coco check "$TASKS"

      # The comparison is the gate here. Raise --min-pass-rate to set a floor as well.
      - name: Run the agent
        run: inspect-coco run "$TASKS" --epochs "$EPOCHS" --min-pass-rate 0

      - name: Fetch the baseline
        id: baseline
        if: ${{ !cancelled() && github.ref != 'refs/heads/main' }}
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: skill-evals-${{ github.event.pull_request.base.sha }}-
          restore-keys: skill-evals-

      - name: Compare with main
        if: ${{ !cancelled() && steps.baseline.outcome == 'success' && hashFiles('logs/*.eval') }}
        run: |
          if [ -d baseline ]; then
            inspect-coco compare baseline logs --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
          else
            echo "Nothing was compared: run this workflow on main to store a baseline." |
              tee -a "$GITHUB_STEP_SUMMARY"
            exit 3
          fi

      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('logs/*.eval') }}
        run: |
          inspect-coco report --format markdown >> "$GITHUB_STEP_SUMMARY"
          inspect-coco report --format html -o report.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && hashFiles('logs/*.eval') }}
        with:
          name: skill-evals
          path: |
            report.html
            logs

      - name: Make this run the baseline
        if: github.ref == 'refs/heads/main'
        run: cp -r logs baseline
      - uses: actions/cache/save@v4
        if: github.ref == 'refs/heads/main'
        with:
          path: baseline
          key: skill-evals-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
