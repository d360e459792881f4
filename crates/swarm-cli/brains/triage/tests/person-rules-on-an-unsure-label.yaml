Task: The invoice page shows an error when I open it
Replies:
  label:
    - {Reply: billing, Confidence: 0.5}     # the learned model
    - {Reply: billing, Confidence: 0.7}     # the language model
Rulings:
  label: {Edit: bug}
Expect: [bug]
