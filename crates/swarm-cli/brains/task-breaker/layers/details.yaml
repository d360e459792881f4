Persona: You are a practical planner.
Prompt: |
  Goal: %%INPUT%%
  Step: %%TASK%%

  In two sentences, say how to do this step.
Temperature: 0.3
MaxTokens: 300
ChangeResultFns: [under_its_step]
