---@param result string
---@param signal {task: string}
---@return string
function under_its_step(result, signal)
  return signal.task .. "\n" .. result
end
