if exists('b:current_syntax')
  finish
endif

syntax keyword ptxcDeclaration const def enum init input let model output process processes property var
syntax keyword ptxcDeclaration schedule nextgroup=ptxcSchedule skipwhite skipempty
syntax keyword ptxcSchedule contained any interleaved synchronous
syntax keyword ptxcKeyword always assume emit in leadsto reachable where within
syntax keyword ptxcConditional else if otherwise when
syntax keyword ptxcRepeat for
syntax keyword ptxcType bool proc
syntax keyword ptxcConstant false none true

syntax match ptxcOperator "\.\.\|[-+*/%!<>=|&'?]"
syntax match ptxcString '"[^"]*"'
syntax match ptxcNumber "\<\d\+\%(\.\d\+\)\=\>"
syntax match ptxcBuiltIn "\v<%(abs|argmax|argmin|count|deadlocked|dist|exists|flip|floor|forall|id|max|min|moves)\ze\s*\("
syntax match ptxcBuiltIn "\v<%(head|int|len|next|past|pow|prev|push|shuffle|sum|tail|uniform|weighted)\ze\s*\("
syntax match ptxcType "\v<queue\ze\s*\(.*\)\s*of>|%(:\s*)@8<=<%(sort|type)\ze\s*%([,)]|$)"

" These words are names too. They are keywords where an operand follows, which cannot follow a name.
let s:operand = '\ze\s+%(%(at|before|drives|holds|in|leadsto|of|per|under|until|when|where|within)>|!\=)@!%(\k|[(!"])'
execute 'syntax match ptxcDeclaration "\v<%(automaton|component|fair|import|library|load|measure|on|record|rule|sort|start|state|strong|type)' . s:operand . '"'
execute 'syntax match ptxcKeyword "\v<%(at|average|before|chance|delay|drives|fresh|holds|least|most|new|of|per|quantile|read|total|under|until)' . s:operand . '"'

syntax keyword ptxcTodo contained TODO FIXME
syntax match ptxcComment "//.*" contains=ptxcTodo,@Spell
syntax region ptxcComment start="/\*" end="\*/" contains=ptxcTodo,@Spell
syntax sync fromstart

highlight default link ptxcDeclaration Keyword
highlight default link ptxcSchedule Keyword
highlight default link ptxcKeyword Keyword
highlight default link ptxcConditional Conditional
highlight default link ptxcRepeat Repeat
highlight default link ptxcType Type
highlight default link ptxcConstant Constant
highlight default link ptxcOperator Operator
highlight default link ptxcString String
highlight default link ptxcNumber Number
highlight default link ptxcBuiltIn Function
highlight default link ptxcTodo Todo
highlight default link ptxcComment Comment

let b:current_syntax = 'ptxc'
