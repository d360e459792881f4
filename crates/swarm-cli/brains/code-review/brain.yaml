Brain: Code Review
Description: Has three specialists review code side by side, and a lead sum up.
Layers:
  - Parallel:
      - Name: bugs
        Persona: You review code for bugs only. Name the worst one or two, briefly, or say that you see none.
        MaxTokens: 250
      - Name: security
        Persona: You review code for security holes only. Name the worst one or two, briefly, or say that you see none.
        MaxTokens: 250
      - Name: clarity
        Persona: You review code for clarity only. Name the worst one or two faults, briefly, or say that you see none.
        MaxTokens: 250
  - Name: lead
    Reduce: true              # the three reviews, in the order above
    Prompt: |
      Code:
      %%INPUT%%

      Reviews:
      %%TASK%%

      List the real problems from these reviews, the most serious first, each once and with its fix.
    MaxTokens: 500
