" Whether the buffer's first word outside comments is `model`, `library` or `automaton`.
function! ptxc#HasHeader() abort
  let code = substitute(join(getline(1, 500), "\n"), "//[^\n]*" . '\|/\*.\{-}\%(\*/\|$\)', ' ', 'g')
  return code =~# '^[[:space:]]*\%(model\|library\|automaton\)\>'
endfunction

" The line on which a block comment that is still open at line a:number began, or 0.
function! s:OpenComment(number) abort
  call cursor(a:number, 1)
  let [opened, closed] = [search('^\%(\%(//\)\@!.\)\{-}\zs/\*', 'bnW'), search('\*/', 'bnW')]
  return opened > closed ? opened : 0
endfunction

" A line without its comments and the blanks around it.
function! s:Code(number) abort
  let line = (s:OpenComment(a:number) ? '/*' : '') . getline(a:number)
  return trim(substitute(line, '//.*\|/\*.\{-}\%(\*/\|$\)', '', 'g'))
endfunction

" The line of the innermost bracket that is open at line a:number, or 0.
function! s:Opener(number) abort
  let depth = 0
  for number in range(a:number - 1, 1, -1)
    let code = s:Code(number)
    for bracket in reverse(split(substitute(code, '[^][(){}]', '', 'g'), '\zs'))
      let depth += bracket =~# '[])}]' ? 1 : -1
      if depth < 0
        return number
      endif
    endfor
    if depth == 0 && code !=# '' && indent(number) == 0
      break
    endif
  endfor
  return 0
endfunction

" The indent of the rule or statement that opens a bracket on line a:number. A long guard ends on a deeper line.
function! s:OuterIndent(number) abort
  let number = a:number
  if s:Code(number) =~# '-> {$'
    while number > 1 && s:Code(number) =~# '^\%(&&\|||\|=>\)'
      let number -= 1
    endwhile
  endif
  return indent(number)
endfunction

" One level inside the open bracket. A line that continues a statement goes deeper, and stays put if it already does.
function! ptxc#Indent(number) abort
  if s:OpenComment(a:number)
    return -1
  endif
  let [code, opener] = [s:Code(a:number), s:Opener(a:number)]
  if code =~# '^[])}]'
    return opener ? s:OuterIndent(opener) : 0
  endif
  let previous = a:number - 1
  while previous > 0 && s:Code(previous) ==# ''
    let previous -= 1
  endwhile
  let level = opener ? s:OuterIndent(opener) + shiftwidth() : 0
  let before = previous ? s:Code(previous) : ';'
  let in_list = opener && s:Code(opener) =~# '^\%(enum\|record\)\>\|[[(]$' && before =~# '[[({,]$'
  if code !~# '^|' && (before =~# '[{};]$' || in_list)
    return level
  elseif indent(a:number) > level
    return indent(a:number)
  endif
  return level + shiftwidth() * (code =~# '^|[^|]' || before =~# '^\%(property\|measure\)\>' ? 1 : 2)
endfunction
