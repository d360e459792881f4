Brain: one call
Description: One greedy call with six worked examples.
Layers:
  - Name: solve
    NeuronModels: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    Prompt: |
      Answer the last question in the same way as these: on one line, with one sum.

      Question: A baker made 46 rolls and 12 cakes. He sold 19 rolls. How many rolls are left?
      Answer: The cakes do not matter. He had 46 rolls and sold 19, so the rolls left are 46 - 19 = 27. The answer is 27.

      Question: There were some ducks on a pond. Then 8 more came, and now there are 23. How many ducks were there at first?
      Answer: There are 23 now and 8 of them came later, so the ducks at first were 23 - 8 = 15. The answer is 15.

      Question: A shelf holds 7 boxes. Each box has 12 pens and 5 rulers. How many pens are there?
      Answer: The rulers do not matter. There are 7 boxes of 12 pens, so the pens are 7 * 12 = 84. The answer is 84.

      Question: A class picked 31 apples on Monday, 14 on Tuesday and 52 on Friday. How many more apples did they pick on Friday than on Monday?
      Answer: Tuesday does not matter. They picked 52 on Friday and 31 on Monday, so the difference is 52 - 31 = 21. The answer is 21.

      Question: A farmer had 58 eggs. She broke 4 and put the rest into cartons of 6. How many cartons did she fill?
      Answer: She had 58 eggs less 4, and each carton takes 6, so the cartons are (58 - 4) / 6 = 9. The answer is 9.

      Question: After giving away 135 stamps, a collector has 240 stamps left. How many stamps did he have before?
      Answer: He has 240 left and gave away 135, so the stamps before were 240 + 135 = 375. The answer is 375.

      Question: %%TASK%%
      Answer:
    Temperature: 0
    Think: false
    MaxTokens: 200
    Stop: ["Question:"]
