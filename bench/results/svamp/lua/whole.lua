-- These questions count things, so an answer that is negative or a fraction spoils its ballot.
---@param answer string
---@return string?
function whole(answer)
  return answer:match("^%d+$")
end
