Brain: Summary
Description: Summarises a text of any length, piece by piece.
Vars: {focus: the main facts}
Layers:
  - Name: split
    ResultToTasksFns: [{chunks: {Size: 3000}}]    # characters: about 750 tokens
  - Name: pieces
    Prompt: |
      %%TASK%%

      Summarise the text above in three sentences. Keep %%focus%%.
    Temperature: 0.2
    MaxTokens: 200
  - Name: whole
    Reduce: {Batch: 5}        # five at a time, then their summaries, so no prompt outgrows a 2,048-token window
    Prompt: |
      %%TASK%%

      Those are notes on parts of one text, in order. Summarise them in one paragraph. Keep %%focus%%.
    Temperature: 0.2
    MaxTokens: 300
