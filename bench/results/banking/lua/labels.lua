-- The labels of the nearest examples.
---@param _ string
---@param signal {research: {result: string}[]}
---@return string[]
function labels(_, signal)
  local all = {}
  for rank, example in ipairs(signal.research) do
    all[rank] = example.result
  end
  return all
end
