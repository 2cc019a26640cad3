if exists('b:did_indent')
  finish
endif
let b:did_indent = 1

setlocal indentexpr=ptxc#Indent(v:lnum) indentkeys=0{,0},0),0],0<Bar>,!^F,o,O
let b:undo_indent = 'setlocal indentexpr< indentkeys<'
