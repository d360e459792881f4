Brain: Vote
Description: Answers a question whose answer is a number, by a vote.
Layers:
  - Name: solve
    Persona: Work step by step, briefly. End with the final number.
    Prompt: "%%TASK%%"
    Temperature: 0.7          # samples must differ, or there is nothing to vote on
    MaxTokens: 600
    Decide:
      Samples: 9              # at most
      Lead: 3                 # stop once one answer is three votes ahead
      KeyFn: last_number      # replies that end in the same number agree
