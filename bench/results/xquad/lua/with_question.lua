---@param signal {task: string, research: {text: string}[]}
---@return string
function with_question(_, signal)
  local texts = {}
  for _, piece in ipairs(signal.research) do
    table.insert(texts, piece.text)
  end
  return "Text: " .. table.concat(texts, "\n\n") .. "\nQuestion: " .. signal.task
end
