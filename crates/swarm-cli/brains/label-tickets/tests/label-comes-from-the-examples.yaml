Task: I was charged twice this month.
Replies:
  label:
    - payments            # no example has this label, so the model is asked again
    - Billing.
Expect: [billing]
