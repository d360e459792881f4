Brain: Receipts
Description: Turns a folder of receipts, as pictures or PDFs, into a workbook.
# swarm batch receipts FOLDER --output receipts.xlsx
OCR: tesseract                # with a model that can see, `--ocr none` shows it the pictures themselves
Layers:
  - Name: extract
    Persona: You copy facts from a receipt into JSON. You never guess what the receipt does not say.
    Prompt: |
      Receipt:
      %%TASK%%

      Reply with only a JSON object that has four fields:
      "shop": who was paid.
      "date": the day of the purchase as YYYY-MM-DD, or "" if there is none.
      "total": the total to pay as a number, or null if there is none.
      "currency": a code of three letters, such as EUR, or "" if it is not clear.
    Temperature: 0
    MaxTokens: 200
    Schema:                   # each field becomes a column
      type: object
      properties:
        shop: {type: string}
        date: {type: string, pattern: "^([0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01]))?$"}
        total: {type: [number, "null"]}
        currency: {type: string, pattern: "^([A-Z]{3})?$"}
      required: [shop, date, total, currency]
    QA:
      Fns: [total_is_printed, day_is_printed]     # a figure that the model made up fails its row
