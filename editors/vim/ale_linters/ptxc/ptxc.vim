" Lets the ALE plug-in run the language server, since Vim has no client of its own.
call ale#linter#Define('ptxc', {
      \ 'name': 'ptxc',
      \ 'lsp': 'stdio',
      \ 'executable': 'ptxc',
      \ 'command': '%e lsp',
      \ 'project_root': {buffer -> expand('#' . buffer . ':p:h')},
      \ })
