-- Read by vim.lsp.enable("ptxc"), in Neovim 0.11 and later.
return { cmd = { "ptxc", "lsp" }, filetypes = { "ptxc" } }
