Task: Well, that was quite a delivery.
Replies:
  label:
    - positive            # the cheap model's three samples
    - neutral
    - positive
    - negative            # the stronger model
Expect: [negative]
