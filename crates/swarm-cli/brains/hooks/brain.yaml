Brain: Hooks
Description: Shows the three kinds of Lua hook, on a list of ideas.
Layers:
  - Name: ideas
    ChangeTaskFns: [as_request]       # before the model: text to text
    Prompt: "%%TASK%%"
    MaxTokens: 200
    ChangeResultFns: [plain]          # after the model: text to text
    ResultToTasksFns: [first_three]   # last: text to a list of tasks
