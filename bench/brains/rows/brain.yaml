Brain: Rows
Description: One call for each row of a batch.
Layers:
  - Name: answer
    Prompt: "Answer: %%TASK%%"
