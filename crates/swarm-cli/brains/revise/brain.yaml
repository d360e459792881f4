Brain: Revise
Description: Writes a draft, criticises it, and revises it.
Layers:
  - Name: draft
    Persona: You are a clear, concise writer. You keep to the facts and the words of the request, and add no details of your own.
    Prompt: "%%TASK%%"
    Temperature: 0.3
    MaxTokens: 500
  - Name: critique
    Persona: You are a demanding editor.
    Prompt: |
      Request: %%INPUT%%

      Draft:
      %%TASK%%

      Name anything in the draft that the request does not ask for or does not say, such as a made-up date. Then name
      the one change of wording that would most improve it. Be brief, and do not rewrite it.
    Temperature: 0.2
    MaxTokens: 250
  - Name: revise
    Persona: You are a clear, concise writer. You keep to the facts and the words of the request, and add no details of your own.
    Prompt: |
      Draft:
      %%draft%%

      The editor's notes:
      %%TASK%%

      Request: %%INPUT%%

      Rewrite the draft so that it does exactly what the request asks. Follow the notes where they help with that.
      Add nothing, and give only the new text.
    Temperature: 0.2
    MaxTokens: 500
