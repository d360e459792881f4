Brain: Code Review
Description: Has three specialists review code side by side, and a lead sum up.
Layers:
  - Parallel:
      - Name: bugs
        Persona: You review code for bugs only.
        Prompt: &ask |
          %%TASK%%

          Name the worst fault of your kind in this code, in one or two sentences, or say that you see none.
          Do not rewrite the code.
        MaxTokens: 250
      - Name: security
        Persona: You review code for security holes only.
        Prompt: *ask
        MaxTokens: 250
      - Name: clarity
        Persona: You review code for clarity only, such as its names and its shape.
        Prompt: *ask
        MaxTokens: 250
  - Name: lead
    Reduce: true              # the three reviews, in the order above
    Prompt: |
      Code:
      %%INPUT%%

      Reviews:
      %%TASK%%

      List the real problems from these reviews, the most serious first and each only once. For each, say in one
      sentence what is wrong, and in another what to change.
    MaxTokens: 500
