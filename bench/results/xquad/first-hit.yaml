Brain: First hit
Description: Names the file of the passage that best matches the task, by words alone.
Vars: {docs: ~}
Knowledge:
  paragraphs: {Paths: ["%%docs%%"]}
Layers:
  - Research: [{Knowledge: paragraphs, Top: 1}]
    ChangeResultFns: [first_file]
