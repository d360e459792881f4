-- The labels of the nearest examples, and a way out. A model that had only one choice would always be sure of it.
---@param _ string
---@param signal {research: {result: string}[]}
---@return string[]
function labels_of_examples(_, signal)
  local labels = {}
  for position, example in ipairs(signal.research) do
    labels[position] = example.result
  end
  labels[#labels + 1] = "other"
  return labels
end
