Brain: Mixture of Agents
Description: Has three answers written, and merges the best of them into one.
Layers:
  - Name: answer
    # NeuronModels: [one, another, a-third]    # unlike models make the best mixture
    Prompt: "Answer in one paragraph: %%TASK%%"
    Temperature: 0.8
    MaxTokens: 400
    Decide:
      Samples: 3
      By: merge
      Prompt: |
        %%CANDIDATES%%

        Those are answers to: %%TASK%%
        Write one better answer in one paragraph. Keep what they get right, and do not mention them.
