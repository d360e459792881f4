Task: the office move
Replies:
  report: The lease is signed, and the movers come on Friday.
Rulings:
  report: {Edit: "The lease is signed, and the movers come on Friday at 8 am."}
Expect: ["The lease is signed, and the movers come on Friday at 8 am."]
