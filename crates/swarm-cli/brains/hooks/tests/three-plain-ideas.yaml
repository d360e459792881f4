Task: a rainy Sunday
Replies:
  ideas: |
    Here are some ideas:
    **Bake** bread
    Visit a **museum**
    Do a jigsaw
    Sort old photos
Expect: [Bake bread, Visit a museum, Do a jigsaw]
