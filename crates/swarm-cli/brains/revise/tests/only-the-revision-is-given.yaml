Task: Write a notice that the library is closed on Monday.
Replies:
  draft: Please be advised that the library will not be open on Monday.
  critique: Cut the opening words, and say when it opens again.
  revise: The library is closed on Monday, and opens again on Tuesday.
Expect: ["The library is closed on Monday, and opens again on Tuesday."]
