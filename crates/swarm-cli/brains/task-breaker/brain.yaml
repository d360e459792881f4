Brain: Task Breaker
Description: Splits a goal into steps, and works out each step.
Layers:
  - steps                 # layers/steps.yaml
  - details               # layers/details.yaml, once for each step, all at once
