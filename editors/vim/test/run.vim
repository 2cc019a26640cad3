" From the repository's root, with ptxc on the PATH:  vim -Nesu editors/vim/test/run.vim  (or nvim --headless -u)
" Vim needs the folder of the ALE plug-in in $ALE, and Neovim a parser in editors/tree-sitter/parser.

set encoding=utf-8 noswapfile hidden viminfo=
set runtimepath^=editors/vim,editors/tree-sitter
if has('nvim')
  lua vim.lsp.enable("ptxc")
else
  set runtimepath+=$ALE
endif
filetype plugin indent on
syntax on

function! s:Open(extension, lines) abort
  let file = tempname() . a:extension
  call writefile(a:lines, file)
  execute 'edit' fnameescape(file)
endfunction

function! s:Detection() abort
  for [extension, lines, ours] in [
        \ ['.ptxc', [], 1],
        \ ['.ptx', ["\ufeff// a\r", "/* b\r", " */ model m;\r"], 1],
        \ ['.ptx', ['automaton a;'], 1],
        \ ['.ptx', ['library l;'], 1],
        \ ['.ptx', ['// model m;', '/*', 'model m; */', '.version 8.0'], 0],
        \ ['.ptx', ['<?xml version="1.0"?>', '<pretext>', 'model m;', '</pretext>'], 0],
        \ ]
    call s:Open(extension, lines)
    call assert_equal(ours, &filetype ==# 'ptxc', string(lines))
  endfor
  call s:Open('.ptx', [])
  call setline(1, 'model m;')
  write
  call assert_equal('ptxc', &filetype, 'a new file, once saved')
endfunction

function! s:Highlighting() abort
  for [line, word, group] in [
        \ ['when count(p in proc: req[p]) > 0 -> {}', 'count', 'ptxcBuiltIn'],
        \ ["count' = count + 1;", 'count', ''],
        \ ['state depth[n in 0..N] holds 1..n;', 'state', 'ptxcDeclaration'],
        \ ['state depth[n in 0..N] holds 1..n;', 'holds', 'ptxcKeyword'],
        \ ['property p: state leadsto done before !start;', 'state', ''],
        \ ['property p: state leadsto done before !start;', 'before', 'ptxcKeyword'],
        \ ['when before != on -> {}', 'before', ''],
        \ ['on push(fresh n + 1): a -> b;', 'fresh', 'ptxcKeyword'],
        \ ['schedule interleaved;', 'interleaved', 'ptxcSchedule'],
        \ ["quantile 0.99 of delay req until grant;", 'quantile', 'ptxcKeyword'],
        \ ["quantile 0.99 of delay req until grant;", 'of', 'ptxcKeyword'],
        \ ["quantile 0.99 of delay req until grant;", 'delay', 'ptxcKeyword'],
        \ ["average sent per offered;", 'per', 'ptxcKeyword'],
        \ ["average per per delay;", 'delay', ''],
        \ ["when per == of -> {}", 'per', ''],
        \ ["load l drives req { var on: bool = false; }", 'var', 'ptxcDeclaration'],
        \ ["var q: queue(2) of Job? = [];", 'queue', 'ptxcType'],
        \ ["var q: queue(2) of Job? = [];", 'of', 'ptxcKeyword'],
        \ ["def f(S: sort, T: type) = 1;", 'sort', 'ptxcType'],
        \ ["def f(S: sort, T: type) = 1;", 'type', 'ptxcType'],
        \ ["strong fair rule take when free -> {}", 'strong', 'ptxcDeclaration'],
        \ ["import \"parts.ptx\";", 'import', 'ptxcDeclaration'],
        \ ["queue' = record;", 'queue', ''],
        \ ['const P = 0.25;', '25', 'ptxcNumber'],
        \ ['a / b /* when */', 'when', 'ptxcComment'],
        \ ]
    call s:Open('.ptxc', [line])
    call assert_equal(group, synIDattr(synID(1, stridx(line, word) + 1, 1), 'name'), word . ' in ' . line)
  endfor
endfunction

function! s:Indentation() abort
  let lines = ['model m;', 'process p { // {', '  /* (', '  */', '  when a -> {', '    x'' = 1', '        + 2;', '  }', '}']
  call s:Open('.ptxc', map(copy(lines), {_, line -> line =~# '\*/' ? line : trim(line)}))
  silent normal! gg=G
  call assert_equal(lines, getline(1, '$'))
endfunction

" The examples are as `ptxc fmt` writes them, and indenting must agree with it.
function! s:Examples() abort
  let examples = glob('examples/**/*.ptx', 0, 1) + glob('library/*.ptx', 0, 1) + ['tests/models/forms.ptx']
  call assert_notequal([], examples)
  for example in examples
    call s:Open('.ptx', readfile(example))
    call assert_equal('ptxc', &filetype, example)
    silent normal! gg=G
    for [index, line] in map(readfile(example), {index, line -> [index, line]})
      call assert_equal(line, getline(index + 1), example . ':' . (index + 1))
    endfor
    bwipeout!
  endfor
endfunction

function! s:TreeSitter() abort
  let line = 'def f = count(p in proc: next);'
  call s:Open('.ptxc', ['model m;', line])
  lua vim.treesitter.start(); vim.treesitter.get_parser():parse()
  for [word, capture] in [['def', 'keyword'], ['count', 'function.builtin'], ['next', 'variable']]
    call assert_equal(capture, v:lua.vim.treesitter.get_captures_at_pos(0, 1, stridx(line, word))[-1].capture)
  endfor
endfunction

" Each as its line, its column and its message.
function! s:Diagnostics() abort
  if has('nvim')
    return map(luaeval('vim.diagnostic.get(0, { severity = 1 })'), {_, it -> [it.lnum + 1, it.col + 1, it.message]})
  endif
  return map(filter(copy(ale#engine#GetLoclist(bufnr())), {_, it -> it.type ==# 'E'}), {_, it -> [it.lnum, it.col, it.text]})
endfunction

function! s:Server() abort
  call s:Open('.ptx', ['model m;', 'processes 2;', 'def twice = 2 * missing;'])
  if !has('nvim')
    call ale#Queue(0)
  endif
  for _ in range(300)
    if empty(s:Diagnostics())
      sleep 100m
    endif
  endfor
  call assert_match("^\\[\\[3, 17, '.*missing", string(s:Diagnostics()))
endfunction

function! s:Run() abort
  for name in ['Server', 'Detection', 'Highlighting', 'Indentation', 'Examples'] + (has('nvim') ? ['TreeSitter'] : [])
    try
      silent call s:{name}()
    catch
      call add(v:errors, v:throwpoint . ': ' . v:exception)
    endtry
  endfor
  call writefile(empty(v:errors) ? [v:progname . ': ok'] : v:errors, '/dev/stdout', 'a')
  execute empty(v:errors) ? 'qall!' : 'cquit'
endfunction

autocmd VimEnter * ++nested call s:Run()
