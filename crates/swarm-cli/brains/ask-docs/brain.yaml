Brain: Ask Docs
Description: Answers a question from a folder of documents, and names its sources.
Vars: {docs: docs}            # use your own with: --var docs=FOLDER
Knowledge:
  manual: {Paths: ["%%docs%%"]}     # searched by its words; add `Embed: MODEL` to search by meaning too
Layers:
  - Name: answer
    Research:
      - Knowledge: manual     # the four passages that best match the task
    Persona: You answer from the documents that you are given. If they do not hold the answer, you say so.
    Prompt: |
      Documents:
      %%RESEARCH%%

      Question: %%TASK%%

      Answer in one or two sentences, using only the documents above.
    Temperature: 0
    MaxTokens: 200
    ChangeResultFns: [with_sources]
