autocmd BufRead,BufNewFile *.ptxc setfiletype ptxc
" NVIDIA's assembly and PreTeXt also end in .ptx, so the text decides. A new file is recognised once it is saved.
autocmd BufRead,BufWritePost *.ptx if &filetype !=# 'ptxc' && ptxc#HasHeader() | setlocal filetype=ptxc | endif
