Brain: Mail Report
Description: Drafts an update from your notes, and mails it once you approve.
Vars: {notes: notes, to: team@example.com}    # use your own with: --var notes=FOLDER --var to=ADDRESS
# Without these settings nothing is sent, and a draft is written to out/.
# Mail: {Host: mail.example.com, Port: 587, TLS: starttls, User: brain, Password: "${SMTP_PASSWORD}", From: brain@example.com}
Layers:
  - Name: report
    Research:
      - File: "%%notes%%"     # a file, a folder or a glob
    Persona: You write short, plain updates for a team, using only the facts in the notes.
    Prompt: |
      Notes:
      %%RESEARCH%%

      From those notes, write an update of three or four sentences on: %%TASK%%
      Give only that paragraph, with no subject, greeting or signature.
    Temperature: 0.2
    MaxTokens: 300
    Checkpoint: Send this to %%to%%?    # approve, edit, retry or reject
    Publish:
      - Email: {To: ["%%to%%"], Subject: "Update: %%INPUT%%"}
