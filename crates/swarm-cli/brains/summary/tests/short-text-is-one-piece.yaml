Task: The committee met on Monday. It agreed to repair the roof in May, and to put off the new kitchen for a year.
Replies:
  pieces: [The roof will be repaired in May. The kitchen must wait a year.]
  whole: ["The roof is repaired in May, and the kitchen follows a year later."]
Expect: ["The roof is repaired in May, and the kitchen follows a year later."]
