Task: Write a notice that the library is closed on Monday.
Replies:
  draft: Please be advised that the library will not be open on Monday.
  critique: Cut the opening words.
  revise: The library is closed on Monday.
Expect: ["The library is closed on Monday."]
