Brain: Revise
Description: Writes a draft, criticises it, and revises it.
Layers:
  - Name: draft
    Persona: You are a clear, concise writer.
    Prompt: "%%TASK%%"
    MaxTokens: 500
  - Name: critique
    Persona: You are a demanding editor.
    Prompt: |
      Request: %%INPUT%%

      Draft:
      %%TASK%%

      Name the two changes that would most improve this draft. Be brief.
    MaxTokens: 250
  - Name: revise
    Persona: You are a clear, concise writer.
    Prompt: |
      Request: %%INPUT%%

      Draft:
      %%draft%%

      The editor's notes:
      %%TASK%%

      Rewrite the draft to follow the notes. Give only the new text.
    MaxTokens: 500
