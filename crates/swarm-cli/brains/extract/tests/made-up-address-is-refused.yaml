Task: This is Ada Brook. Please send me your price list.
Replies:
  extract:
    - {name: Ada Brook, email: ada@example.com, request: a price list}    # the message has no address
    - {name: Ada Brook, email: "", request: a price list}
Expect:
  - {name: Ada Brook, email: "", request: a price list}
