-- What a user does in Neovim, with its own client. It prints what it sees.
local function wait(what, is_done)
  assert(vim.wait(60000, is_done, 20), "no " .. what)
end

local function run()
  vim.cmd("edit billing/totals.py")
  local config = { name = "seamcheck", cmd = { os.getenv("SERVER"), "server" }, root_dir = vim.fn.getcwd() }
  if vim.lsp.start then
    vim.lsp.start(config)
  else
    vim.lsp.buf_attach_client(0, vim.lsp.start_client(config))
  end

  wait("diagnostics", function() return #vim.diagnostic.get() > 0 end)
  for _, found in ipairs(vim.diagnostic.get()) do
    local path = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(found.bufnr), ":.")
    io.write(path, ":", found.lnum + 1, " ", found.code or found.user_data.lsp.code, "\n")
  end

  local reader = vim.api.nvim_get_current_buf()
  vim.fn.search("amount")
  vim.lsp.buf.definition()
  wait("definition", function() return vim.api.nvim_get_current_buf() ~= reader end)
  io.write("definition: ", vim.fn.expand("%:."), ":", vim.fn.line("."), "\n")

  vim.api.nvim_set_current_buf(reader)
  vim.fn.cursor(1, 1)
  vim.fn.search("amount")
  vim.lsp.buf.rename("cents")
  wait("rename", function() return vim.fn.search("cents", "n") > 0 end)
  vim.cmd("silent wall")
end

local is_done, why = pcall(run)
io.write(is_done and "" or why)
vim.cmd(is_done and "qall!" or "cquit")
