-- Turns a bare topic into a request.
---@param task string
---@return string
function as_request(task)
  return "List three ideas, one short line each, for: " .. task
end
