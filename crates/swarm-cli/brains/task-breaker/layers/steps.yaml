Persona: You are a practical planner.
Prompt: |
  Goal: %%TASK%%

  Write a numbered list of the three main steps toward this goal. One short line for each, and nothing else.
Temperature: 0.3
MaxTokens: 300
ResultToTasksFns: [list_items]      # each item becomes a task of the next layer
