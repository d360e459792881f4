Task: What is 17 times 23?
Replies:
  solve:                  # a sixth call would find no reply, and fail the test
    - 340 plus 41 is 381
    - 340 plus 51 is 391
    - The answer is 391.
    - 17 times 23 makes 391
    - "391"
Expect: [340 plus 51 is 391]
