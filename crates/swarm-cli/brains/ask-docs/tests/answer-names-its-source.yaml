Task: What deposit do ladders need?
Replies:
  answer: All ladders need a deposit of 20 pounds.
Expect:
  - |
    All ladders need a deposit of 20 pounds.

    Sources:
    - docs/borrowing.html
