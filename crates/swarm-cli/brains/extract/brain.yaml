Brain: Extract
Description: Pulls fields out of a message, as JSON that fits a schema.
Layers:
  - Name: extract
    Persona: You copy facts from a message into JSON. You use "" for what the message does not say.
    Prompt: |
      Message:
      %%TASK%%

      Reply with only a JSON object that has three strings:
      "name": the sender's own name, or "" if the sender gives none. A person whom the message greets is not its sender.
      "email": the sender's email address, or "" if there is none.
      "request": what the sender wants.
    Temperature: 0.2
    MaxTokens: 300
    Schema:                   # in a batch's CSV, each field becomes a column
      type: object
      properties:
        name: {type: string}
        email: {type: string, pattern: "^([^@ ]+@[^@ ]+)?$"}
        request: {type: string}
      required: [name, email, request]
    Quote: [name, email]      # these must stand in the message, so they cannot be made up
