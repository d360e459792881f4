Task: |
  def find(db, n):
      return db.execute("SELECT * FROM users WHERE name = '" + n + "'")[0]
Replies:
  bugs: It fails when no user has that name.
  security: The name can inject SQL.
  clarity: The parameter `n` should be `name`.
  lead:                   # a list of one, so a second call would fail the test
    - Pass the name as a parameter, handle an empty result, and rename `n`.
Expect:
  - Pass the name as a parameter, handle an empty result, and rename `n`.
