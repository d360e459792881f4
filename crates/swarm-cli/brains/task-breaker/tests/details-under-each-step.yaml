# `swarm test` runs the brain on this task, with these replies in place of a model's.
Task: Plan a village fair
Replies:                  # by layer
  steps: |                # one text answers every call of its layer
    Here is a plan:
    1. Book the green
    2. Find stallholders
  details:                # a list is used in turn
    - Ask the council for a date.
    - Write to the local shops.
Expect:                   # the brain's results, in their order
  - |
    Book the green
    Ask the council for a date.
  - |
    Find stallholders
    Write to the local shops.
