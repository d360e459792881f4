Task: Our Oslo office is out of staplers, so send nine.
Replies:
  extract:
    - {Reply: {city: Oslo}, Confidence: 0.3}                # the learned model
    - {city: oslo, item: staplers, quantity: nine}          # the language model
Expect:
  - {city: Oslo, item: staplers, quantity: nine}            # as the text spells them
