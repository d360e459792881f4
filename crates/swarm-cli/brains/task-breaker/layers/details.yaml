Persona: You are a practical planner.
# A small model that is asked how to do a step says the step again. Asked for its parts, it has to add something.
Prompt: |
  The goal is: %%INPUT%%
  One step toward it is: %%TASK%%

  Write a numbered list of three small, concrete actions that get this one step done. One short line for each.
Temperature: 0.3
MaxTokens: 300
ChangeResultFns: [under_its_step]
